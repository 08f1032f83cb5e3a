import pytest

from sparseface.errors import InputError

INVISIBLE_NAMES = ["\u200b", "\u200d\ufeff", "\u3164", "\u2800 \u2800", "\u0301", "\ufe0f"]


def test_names_are_normalized_and_not_executed_as_sql(gallery):
    gallery.rename("Ada", " Zoe\u0308'; DROP TABLE people; -- ")
    assert len(gallery.faces("Zo\u00eb'; DROP TABLE people; --")) == 4


def test_invalid_names_are_refused(gallery):
    for name in ["", "  ", "..", "a\nb", "a\x1b[2J", "\udcff", "x" * 201, 7, *INVISIBLE_NAMES]:
        with pytest.raises(InputError, match="name"):
            gallery.rename("Ada", name)


def test_joiners_are_allowed_beside_visible_characters(gallery):
    name = "\u0639\u0644\u06cc\u200c\u0631\u0636\u0627"
    assert gallery.rename("Ada", name).name == name


def test_find_name_ignores_case_and_underscores_but_not_accents(gallery):
    gallery.rename("Ada", "Renée_Søren Groß")
    gallery.rename("Cy", "ben")
    assert gallery.find_name(" rene\u0301e  SØREN_GROSS") == "Renée_Søren Groß"
    assert gallery.find_name("Renee Soren Gross") is None
    assert [gallery.find_name(name) for name in ("ben", "Ben", "BEN")] == ["ben", "Ben", "Ben"]
    assert gallery.find_name("Renee") is None
    assert gallery.find_name("Ada") is None


def test_search_matches_words_in_any_order(gallery):
    gallery.rename("Ada", "Bill_Gates")
    assert [person.name for person in gallery.people("gates bill")] == ["Bill_Gates"]
    assert [person.name for person in gallery.people("b")] == ["Ben", "Bill_Gates"]
    assert gallery.people("%") == []
