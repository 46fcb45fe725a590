"""Safe saving of the models that commands create."""

lazy from bmmm.models.base import Model
lazy from bmmm.models.serialization import check_answers_preserved, save_model


def save_new_model(model: Model, output_path: str) -> Model:
    """Call `save_model`, unless `output_path` has answers that `model` cannot take over."""
    check_answers_preserved(output_path, model)
    return save_model(model, output_path)
