//! JSON Schemas from types.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

/// The schema of a tool's arguments, for [`Tool::new`](mcp_sansio::model::Tool::new).
///
/// Nested types are written in place, since many models and hosts don't follow `$ref`. Only a type that
/// contains itself has one.
pub fn schema_of<T: JsonSchema>() -> Value {
    let mut schema = derive::<T>(SchemaSettings::draft2020_12().for_deserialize());
    // Arguments are always an object, which an enum or a `Value` leaves unsaid.
    if schema.get("type").is_none() {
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
pub(crate) fn form_of<T: JsonSchema>() -> Value {
    let mut form = schema_of::<T>();
    form["properties"]
        .as_object_mut()
        .into_iter()
        .flat_map(|it| it.values_mut())
        .for_each(to_field);
    form
}

fn derive<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    // 2020-12 is the protocol's default, and some validators fail on seeing it named.
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    if schema.get("title").is_some_and(|title| *title == *T::schema_name()) {
        schema.remove("title");
    }
    schema.ensure_object();
    schema.to_value()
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
    if field.get("type").is_some_and(|kind| kind != "string") {
        field.remove("format");
    }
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
