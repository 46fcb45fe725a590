"""Toolbox dictionaries."""

import pytest

from bmmm import InputError
from bmmm.io.word_lists import read_word_list

DICTIONARY = r"""\_sh v3.0  400  MDF 4.0

\lx -tok
\lc toka
\ps v
\ge see
\va tuka (coastal), |fv{tokha}
\se tokana
\ps n
\va tukana
\se toka nalu

\lx nalu
\ps n
\ps poss cl
\nt-de Wasser

\lx sefa
\ps ???
"""


def test_every_form_gets_the_tags_of_its_entry(write_file):
    assert read_word_list(write_file("a.db", DICTIONARY)) == {
        **{form: ["v"] for form in ("-tok", "toka", "tuka", "tokha")},
        **{form: ["n"] for form in ("tokana", "tukana")},
        "nalu": ["n", "poss_cl"],
    }


def test_undecodable_byte_counts_only_in_forms_and_tags(write_file):
    data = "\\lx ŋalu\n\\ps n\n".encode()
    assert read_word_list(write_file("a.db", data + b"\\nt f\xfcr\n")) == {"ŋalu": ["n"]}
    with pytest.raises(InputError, match=r"a\.db, line 3: this is not utf-8"):
        read_word_list(write_file("a.db", data + b"\\va f\xfcr\n"))
