"""The OpenAPI document is complete, and agrees with the responses."""

import json

import pytest
from pydantic import TypeAdapter

from sparseface.web import create_app
from sparseface.web.schemas import common, gallery, identification, indexing, library, people
from sparseface.web.schemas.samples import SAMPLES
from tests.web.clients import create_client, post_images

SCHEMA_CLASSES = {
    name: value
    for module in (common, gallery, identification, indexing, library, people)
    for name, value in vars(module).items()
}


@pytest.fixture
def document(gallery):
    return create_app(gallery).openapi()


def get_schema_class(name):
    if name.startswith("Page_"):
        return common.Page[SCHEMA_CLASSES[name.split("_")[1]]]
    return SCHEMA_CLASSES[name]


def list_operations(document):
    return [operation for methods in document["paths"].values() for operation in methods.values()]


def test_every_field_and_query_parameter_is_described(document):
    fields = {
        f"{schema_name}.{name}": field
        for schema_name, schema in document["components"]["schemas"].items()
        for name, field in schema.get("properties", {}).items()
    }
    fields |= {
        f"{operation['operationId']}?{parameter['name']}": parameter
        for operation in list_operations(document)
        for parameter in operation.get("parameters", ())
        if parameter["in"] == "query"
    }
    assert [name for name, field in fields.items() if not field.get("description")] == []


def test_every_route_has_errors_and_samples(document):
    for operation in list_operations(document):
        assert {"400", "401"} <= set(operation["responses"])
        for body in [*operation["responses"].values(), operation.get("requestBody", {})]:
            if content := body.get("content", {}).get("application/json"):
                assert any(f'/{name}"' in json.dumps(content) for name in SAMPLES), content


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_matches_its_schema(name):
    TypeAdapter(get_schema_class(name)).validate_python(SAMPLES[name], extra="forbid")


def test_answer_has_exactly_the_documented_fields(photo_gallery):
    client = create_client(photo_gallery)
    answer = post_images(client, "/api/identify?explain=true", "Ada", 5).json()
    assert set(answer) == set(identification.Answer.model_fields)
    assert set(answer["views"][0]) == set(identification.View.model_fields)
    assert set(answer["candidates"][0]) == set(identification.Candidate.model_fields)
