//! JSON Schemas from types.

use std::slice;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// The schema of a tool's arguments, for [`Tool::new`](mcp_sansio::model::Tool::new).
///
/// Nested types are written in place, since many models and hosts don't follow `$ref`. Only a type that
/// contains itself has one. For a tool with no arguments, `T` is `()`.
pub fn schema_of<T: JsonSchema>() -> Value {
    let mut schema = derive::<T>(SchemaSettings::draft2020_12().for_deserialize());
    // Arguments are always an object, which an enum or a `Value` leaves unsaid and `()` ignores.
    if schema.get("type").is_none_or(|kind| kind == "null") {
        schema["type"] = json!("object");
    }
    // Some models' APIs refuse an object that lists no properties.
    if schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    schema
}

pub(crate) fn output_schema_of<T: JsonSchema>() -> Value {
    derive::<T>(SchemaSettings::draft2020_12().for_serialize())
}

/// A form takes only a few shapes (Elicitation, "Requested Schema").
pub(crate) fn form_of<T: JsonSchema>() -> Result<Value, String> {
    let mut form = schema_of::<T>();
    if form["type"] != "object" {
        return Err(format!(
            "a form's fields need names, so put the {} in a struct",
            T::schema_name()
        ));
    }
    for (name, field) in form["properties"].as_object_mut().into_iter().flatten() {
        to_field(field);
        let fits = match field["type"].as_str() {
            Some("array") => ["enum", "anyOf"].iter().any(|key| field["items"][key].is_array()),
            kind => matches!(kind, Some("string" | "number" | "integer" | "boolean")),
        };
        if !fits {
            return Err(format!(
                "`{name}` is no string, number, bool, plain enum or list of such an enum"
            ));
        }
    }
    Ok(form)
}

fn derive<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    // 2020-12 is the protocol's default, and some validators fail on seeing it named.
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    // A `Value` has the schema `true`. For one such property, hosts refuse the whole listing.
    let mut as_objects = ReplaceBoolSchemas::default();
    as_objects.skip_additional_properties = true;
    let settings =
        settings.with_transform(as_objects).with_transform(RecursiveTransform(drop_number_format));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    if schema.get("title").is_some_and(|title| *title == *T::schema_name()) {
        schema.remove("title");
    }
    schema.ensure_object();
    schema.to_value()
}

/// JSON Schema has no formats such as `uint32`, and hosts print a warning for each.
fn drop_number_format(schema: &mut Schema) {
    let is_number = |kind: &Value| kind == "integer" || kind == "number";
    let kinds =
        schema.get("type").map(|it| it.as_array().map_or(slice::from_ref(it), Vec::as_slice));
    if kinds.is_some_and(|kinds| kinds.iter().any(is_number)) {
        schema.remove("format");
    }
}

/// An optional field is left out rather than `null`, and each choice has a title.
fn to_field(schema: &mut Value) {
    let Some(field) = schema.as_object_mut() else { return };
    if let Some(Value::Array(forms)) = field.remove("anyOf") {
        let given = forms.into_iter().find(|form| form["type"] != "null");
        for (key, value) in given.iter().filter_map(Value::as_object).flatten() {
            field.entry(key).or_insert_with(|| value.clone());
        }
    }
    if let Some(Value::Array(kinds)) = field.get("type") {
        let kind = kinds.iter().find(|kind| *kind != "null").cloned();
        field.insert("type".into(), kind.unwrap_or_default());
    }
    if let Some(Value::Array(values)) = field.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    field.retain(|_, value| !value.is_null());
    if let Some(choices) = field.get("oneOf").map(titled) {
        field.extend([("type".into(), json!("string")), ("oneOf".into(), choices)]);
    }
    if let Some(items) = field.get_mut("items")
        && let Some(choices) = items.get("oneOf").map(titled)
    {
        *items = json!({"anyOf": choices});
    }
}

/// schemars gives a variant with a doc comment a `const` of its own, and the others one `enum`.
fn titled(groups: &Value) -> Value {
    let choices = groups.as_array().into_iter().flatten().flat_map(|group| {
        let values =
            group.get("const").into_iter().chain(group["enum"].as_array().into_iter().flatten());
        let title = group.get("title").or(group.get("description"));
        values.map(move |value| json!({"const": value, "title": title.unwrap_or(value)}))
    });
    choices.collect()
}
