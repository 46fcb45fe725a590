"""The atomic replacement that every output file uses."""

import stat

from bmmm.io.output_files import stage_output


def test_commit_replaces_the_target_and_keeps_its_mode(write_file, tmp_path):
    target = write_file("target", "")
    target.chmod(0o640)
    with stage_output(target) as staged:
        staged.path.write_text("new")
        staged.commit()
    assert target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert list(tmp_path.iterdir()) == [target]


def test_uncommitted_output_is_deleted(write_file, tmp_path):
    target = write_file("target", "old")
    with stage_output(target) as staged:
        staged.path.write_text("new")
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]
