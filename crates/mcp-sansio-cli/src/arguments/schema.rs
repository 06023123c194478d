//! As much of a JSON Schema as it takes to tell what a typed word means.
//!
//! Ranges, patterns and the insides of arrays and objects are for the server to check.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use mcp_sansio::Json;
use mcp_sansio::model::Prompt;
use serde_json::Value;
use serde_json::value::RawValue;

use super::shape::{Kind, Shape};

/// How many subschemas and choices one look-up visits, since references can form cycles. Past
/// that, only `type` counts.
const MAX_VISITS: usize = 512;

/// One named value that a tool, a prompt or a form takes.
#[derive(Debug)]
pub(crate) struct Parameter<'a> {
    pub(crate) name: &'a str,
    pub(crate) shape: Shape<'a>,
    pub(crate) required: bool,
    pub(crate) description: Option<&'a str>,
    pub(crate) default: Option<&'a Value>,
    pub(crate) schema: &'a Value,
}

impl Parameter<'_> {
    /// As in `count=<integer>`, with brackets around one that may be left out.
    pub(crate) fn usage(&self) -> String {
        let usage = format!("{}=<{}>", self.name, self.shape);
        if self.required { usage } else { format!("[{usage}]") }
    }
}

/// The schema of an object. One that can't be decoded allows anything.
pub(crate) struct Schema {
    root: Value,
    /// Where each property stands in the text, which a `Value` forgets.
    places: BTreeMap<String, usize>,
}

impl Schema {
    pub(crate) fn new(json: &Json) -> Self {
        let members = |text| serde_json::from_slice::<BTreeMap<String, &RawValue>>(text).ok();
        let properties = members(json.as_bytes())
            .and_then(|mut root| members(root.remove("properties")?.get().as_bytes()));
        let places =
            properties.into_iter().flatten().map(|(name, text)| (name, text.get().as_ptr().addr()));
        Self { root: json.decode().unwrap_or_default(), places: places.collect() }
    }

    pub(crate) fn signature(&self) -> Signature<'_> {
        let mut signature = Signature::of(&self.root);
        signature.parameters.sort_by_key(|parameter| self.places.get(parameter.name));
        signature
    }
}

/// All the values that something takes.
#[derive(Debug)]
pub(crate) struct Signature<'a> {
    pub(crate) parameters: Vec<Parameter<'a>>,
    /// The shape of a value by any other name, if there can be one.
    pub(crate) others: Option<Shape<'a>>,
}

impl<'a> Signature<'a> {
    /// Takes anything.
    pub(crate) fn open() -> Self {
        Self { parameters: Vec::new(), others: Some(Shape::default()) }
    }

    /// A prompt's arguments are all strings.
    pub(crate) fn of_prompt(prompt: &'a Prompt) -> Self {
        let parameters = prompt.arguments.iter().map(|argument| Parameter {
            name: &argument.name,
            shape: Shape::string(),
            required: argument.required,
            description: argument.description.as_deref(),
            default: None,
            schema: &Value::Null,
        });
        Self { parameters: parameters.collect(), others: None }
    }

    pub(super) fn of(root: &'a Value) -> Self {
        let binding = parts(root, root, &["allOf"]);
        let required: BTreeSet<&str> = binding
            .iter()
            .flat_map(|part| items(&part["required"]))
            .filter_map(Value::as_str)
            .collect();

        let all = parts(root, root, &["allOf", "anyOf", "oneOf"]);
        let mut schemas: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
        for (name, schema) in all.iter().filter_map(|part| part["properties"].as_object()).flatten()
        {
            schemas.entry(name).or_default().push(schema);
        }
        let parameters: Vec<_> = schemas
            .into_iter()
            .map(|(name, schemas)| {
                let default = schemas[0].get("default");
                // Python's servers make a title of every name.
                let title = schemas[0]["title"]
                    .as_str()
                    .filter(|title| !title.replace(' ', "_").eq_ignore_ascii_case(name));
                Parameter {
                    name,
                    shape: shape(root, &schemas),
                    required: required.contains(name) && default.is_none(),
                    description: schemas[0]["description"].as_str().or(title),
                    default: default.filter(|default| !default.is_null()),
                    schema: schemas[0],
                }
            })
            .collect();

        // A schema that lists its properties and is silent on others allows them, but there an
        // unlisted name is nearly always a slip, which the server would ignore.
        let others = match all.iter().find_map(|part| part.get("additionalProperties")) {
            _ if all.iter().any(|part| part["patternProperties"].is_object()) => {
                Some(Shape::default())
            }
            Some(Value::Bool(false)) => None,
            Some(schema) => Some(shape(root, &[schema])),
            None => parameters.is_empty().then(Shape::default),
        };
        Self { parameters, others }
    }
}

impl<'a> Shape<'a> {
    pub(crate) fn of(schema: &'a Value) -> Self {
        shape(schema, &[schema])
    }
}

/// `schema` and the subschemas that it reaches by local references and by these `keywords`.
fn parts<'a>(root: &'a Value, schema: &'a Value, keywords: &[&str]) -> Vec<&'a Value> {
    let (mut parts, mut next) = (vec![schema], 0);
    while let Some(&part) = parts.get(next) {
        let listed = keywords.iter().flat_map(|&keyword| items(&part[keyword]));
        let room = MAX_VISITS - parts.len();
        parts.extend(referent(root, part).into_iter().chain(listed).take(room));
        next += 1;
    }
    parts
}

/// What a value can be that fits any of `schemas`.
fn shape<'a>(root: &'a Value, schemas: &[&'a Value]) -> Shape<'a> {
    let (mut shape, mut visits) = (Shape::default(), MAX_VISITS);
    for schema in schemas {
        shape.extend(kinds(root, schema, &mut visits));
    }
    shape
}

/// The most telling keyword decides.
fn kinds<'a>(root: &'a Value, schema: &'a Value, visits: &mut usize) -> Vec<Kind<'a>> {
    let mut afford = |count| visits.checked_sub(count).map(|left| *visits = left).is_some();
    let choices = schema.get("const").map_or(items(&schema["enum"]), slice::from_ref);
    let [any_of, one_of, all_of] =
        ["anyOf", "oneOf", "allOf"].map(|keyword| items(&schema[keyword]));
    if !afford(1 + any_of.len() + one_of.len() + all_of.len()) {
        return vec![schema["type"].as_str().and_then(Kind::named).unwrap_or(Kind::Any)];
    }

    let mut found: Vec<_> = if !choices.is_empty() && afford(choices.len()) {
        choices.iter().map(Kind::Exactly).collect()
    } else {
        any_of.iter().chain(one_of).flat_map(|branch| kinds(root, branch, visits)).collect()
    };
    if is_vague(&found) {
        let names = [&schema["type"]].into_iter().chain(items(&schema["type"]));
        let named: Vec<_> = names.filter_map(|name| Kind::named(name.as_str()?)).collect();
        let inherited = referent(root, schema).into_iter().chain(all_of);
        let inherited = inherited.map(|part| kinds(root, part, visits));
        if let Some(telling) = [named].into_iter().chain(inherited).find(|kinds| !is_vague(kinds)) {
            found = telling;
        }
    }
    if found.is_empty() {
        found.push(Kind::Any);
    }
    if schema["nullable"] == true {
        found.push(Kind::Null);
    }
    found
}

fn is_vague(kinds: &[Kind<'_>]) -> bool {
    kinds.is_empty() || kinds.contains(&Kind::Any)
}

/// No reference is ever fetched.
fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
