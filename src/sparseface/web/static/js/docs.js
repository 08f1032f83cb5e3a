// The API reference, rendered from the OpenAPI document.

import { $, createElement as h } from "./core/dom.js";

const { info, paths, components } = await (await fetch("/openapi.json")).json();

const renderInlineCode = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
const renderParagraphs = (text = "") =>
  text.split("\n\n").map((paragraph) => h("p.muted", {}, renderInlineCode(paragraph)));
const joinAlternatives = (parts) => parts.map((part, index) => [index > 0 && " or ", part]);
const getSchemaName = (schema) => schema.$ref?.split("/").at(-1);
const resolveSchema = (schema) => components.schemas[getSchemaName(schema)] ?? schema;

function renderType(schema) {
  const name = getSchemaName(schema);
  if (name) return h("a", { href: `#${name}` }, name);
  if (schema.anyOf) return joinAlternatives(schema.anyOf.map(renderType));
  if (schema.enum) return joinAlternatives(schema.enum.map((value) => JSON.stringify(value)));
  if (schema.prefixItems) return `${schema.prefixItems.length} numbers`;
  if (schema.type === "array") return ["list of ", renderType(schema.items)];
  return schema.format ?? schema.type;
}

const renderRow = (term, ...definition) =>
  h("div.field", {}, h("dt", {}, h("code", {}, term)), h("dd", {}, definition));

const renderField = (name, schema, description = schema.description) =>
  renderRow(
    name,
    renderType(schema),
    schema.default != null && `, by default ${JSON.stringify(schema.default)}`,
    h("div.muted", {}, renderInlineCode(description)),
  );

const renderFields = ({ properties }) =>
  Object.entries(properties).map(([name, schema]) => renderField(name, schema));
const renderSection = (title, rows) => rows.length > 0 && [h("h4", {}, title), h("dl", {}, rows)];

/** A sample value, assembled from the `examples` of a schema's fields. */
function makeSample(schema, ancestors = []) {
  const { examples, anyOf, items, properties, required = [] } = resolveSchema(schema);
  if (examples) return examples[0];
  if (anyOf) return makeSample(anyOf[0], ancestors);
  if (items) return ancestors.includes(items.$ref) ? [] : [makeSample(items, ancestors)];
  const makeEntry = (name) => [name, makeSample(properties[name], [...ancestors, schema.$ref])];
  return Object.fromEntries(required.map(makeEntry));
}

function formatCurlCommand(method, path, parameters, [mediaType, body] = []) {
  let url = location.origin + path;
  for (const { name, schema, in: location, required } of parameters) {
    const value = encodeURIComponent(schema.examples?.[0] ?? (name === "name" ? "Ada" : 1));
    if (location === "path") url = url.replace(`{${name}}`, value);
    else if (required) url += `?${name}=${value}`;
  }
  const lines = [`curl -X ${method.toUpperCase()} '${url}'`, '-H "Authorization: Bearer $TOKEN"'];
  if (mediaType === "application/json") {
    lines.push(`--json '${JSON.stringify(makeSample(body.schema))}'`);
  } else if (mediaType) lines.push("-F files=@a.jpg -F files=@b.jpg");
  return lines.join(" \\\n  ");
}

function renderResponse([status, { description, content = {} }]) {
  const schema = content["application/json"]?.schema;
  const isSuccess = status.startsWith("2");
  const sample = schema && isSuccess && JSON.stringify(makeSample(schema), null, 2);
  return renderRow(
    status,
    schema ? renderType(schema) : Object.keys(content).join(" or "),
    !isSuccess && h("span.muted", {}, ": ", renderInlineCode(description)),
    sample && h("details", {}, h("summary", {}, "Sample"), h("pre", {}, sample)),
  );
}

function renderOperation({ path, method, operationId, description, responses, ...operation }) {
  const { parameters = [], requestBody } = operation;
  const [body] = Object.entries(requestBody?.content ?? {});
  const queryRows = parameters
    .filter((parameter) => parameter.in === "query")
    .map(({ name, schema, description }) => renderField(name, schema, description));
  return h(
    "section.card",
    { id: operationId },
    h("h3", {}, h(`span.method.${method}`, {}, method.toUpperCase()), " ", h("code", {}, path)),
    renderParagraphs(description),
    h("pre", {}, formatCurlCommand(method, path, parameters, body)),
    renderSection("Query parameters", queryRows),
    body && renderSection(`Body, as ${body[0]}`, renderFields(resolveSchema(body[1].schema))),
    renderSection("Responses", Object.entries(responses).sort().map(renderResponse)),
  );
}

const renderSchema = ([name, schema]) =>
  h(
    "section.card",
    { id: name },
    h("h3", {}, name),
    renderParagraphs(schema.description),
    schema.properties ? h("dl", {}, renderFields(schema)) : h("p", {}, renderType(schema)),
  );

const renderLink = ({ operationId, method, path }) =>
  h(
    "li",
    {},
    h("a", { href: `#${operationId}` }, h("code", {}, `${method.toUpperCase()} ${path}`)),
  );

const operations = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
);
const groups = [...Map.groupBy(operations, ({ tags }) => tags[0])];
$("main").append(
  h(
    "div",
    {},
    renderParagraphs(info.description),
    h("ul.card.contents", {}, operations.map(renderLink)),
    groups.map(([tag, group]) => [h("h2", {}, tag), group.map(renderOperation)]),
    h("h2", {}, "Objects"),
    Object.entries(components.schemas).map(renderSchema),
  ),
);
