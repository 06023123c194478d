//! As much of a JSON Schema as it takes to tell what a typed word means.
//!
//! Ranges, patterns and the insides of arrays and objects are for the server to check.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::{ptr, slice};

use mcp_sansio::Json;
use mcp_sansio::model::Prompt;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use serde_json::value::RawValue;

use super::shape::{Kind, Shape};
use crate::digits;

/// How far references and branches are followed. Past that, only `type` counts.
const MAX_DEPTH: usize = 64;
/// How many choices the unions of one schema may gather. Past that, only their types count.
const MAX_GATHERED: usize = 100_000;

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
        Self {
            root: digits::decode(&json.to_string()).unwrap_or_default(),
            places: places.collect(),
        }
    }

    pub(crate) fn signature(&self) -> Signature<'_> {
        let mut signature = Signature::of(&self.root);
        signature.parameters.sort_by_cached_key(|parameter| self.places.get(parameter.name));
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

    /// Takes any strings, as a prompt does of which nothing is known.
    pub(crate) fn of_strings() -> Self {
        Self { parameters: Vec::new(), others: Some(Shape::of_kinds([Kind::String])) }
    }

    /// A prompt's arguments are all strings.
    pub(crate) fn of_prompt(prompt: &'a Prompt) -> Self {
        let parameters = prompt.arguments.iter().map(|argument| Parameter {
            name: &argument.name,
            shape: Shape::of_kinds([Kind::String]),
            required: argument.required,
            description: argument.description.as_deref(),
            default: None,
            schema: &Value::Null,
        });
        Self { parameters: parameters.collect(), others: None }
    }

    pub(super) fn of(root: &'a Value) -> Self {
        let mut shapes = Shapes::new(root);
        let binding = parts(root, &["allOf"]);
        let required: BTreeSet<&str> = binding
            .iter()
            .flat_map(|part| items(&part["required"]))
            .filter_map(Value::as_str)
            .collect();

        let all = parts(root, &["allOf", "anyOf", "oneOf"]);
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
                    shape: shapes.of_any(schemas.iter().copied(), 0),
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
            Some(schema) => Some(shapes.of(schema, 0)),
            None => parameters.is_empty().then(Shape::default),
        };
        Self { parameters, others }
    }
}

impl<'a> Shape<'a> {
    pub(crate) fn of(schema: &'a Value) -> Self {
        Shapes::new(schema).of(schema, 0)
    }
}

/// `root` and the subschemas that it reaches by local references and by these `keywords`, once each.
fn parts<'a>(root: &'a Value, keywords: &[&str]) -> Vec<&'a Value> {
    let (mut parts, mut next, mut seen) = (vec![root], 0, HashSet::from([ptr::from_ref(root)]));
    while let Some(&part) = parts.get(next) {
        let listed = keywords.iter().flat_map(|&keyword| items(&part[keyword]));
        parts.extend(referent(root, part).into_iter().chain(listed).filter(|&it| seen.insert(it)));
        next += 1;
    }
    parts
}

/// The shapes of one schema's subschemas, each worked out once.
struct Shapes<'a> {
    root: &'a Value,
    known: HashMap<*const Value, Shape<'a>>,
    allowance: usize,
}

impl<'a> Shapes<'a> {
    fn new(root: &'a Value) -> Self {
        Self { root, known: HashMap::new(), allowance: MAX_GATHERED }
    }

    fn of(&mut self, schema: &'a Value, depth: usize) -> Shape<'a> {
        if let Some(known) = self.known.get(&ptr::from_ref(schema)) {
            return known.clone();
        }
        let names = [&schema["type"]].into_iter().chain(items(&schema["type"]));
        let named = Shape::of_kinds(names.filter_map(|name| Kind::named(name.as_str()?)));
        let or_any = |shape: Shape<'a>| if shape.is_empty() { shape.or(Kind::Any) } else { shape };
        // This is what a reference back to it finds.
        self.known.insert(schema, or_any(named.clone()));
        let shape =
            or_any(if depth < MAX_DEPTH { self.told(schema, named, depth + 1) } else { named });
        let shape = if schema["nullable"] == true { shape.or(Kind::Null) } else { shape };
        self.known.insert(schema, shape.clone());
        shape
    }

    /// What a value can be that fits any of `schemas`.
    fn of_any(&mut self, schemas: impl Iterator<Item = &'a Value>, depth: usize) -> Shape<'a> {
        let shapes: Vec<_> = schemas.map(|schema| self.of(schema, depth)).collect();
        Shape::union(&shapes, &mut self.allowance)
    }

    /// The most telling keyword decides. `named` is what `type` says.
    fn told(&mut self, schema: &'a Value, named: Shape<'a>, depth: usize) -> Shape<'a> {
        let found = match schema.get("const").map_or(items(&schema["enum"]), slice::from_ref) {
            [] => self.of_any(items(&schema["anyOf"]).iter().chain(items(&schema["oneOf"])), depth),
            choices => Shape::of_choices(choices),
        };
        let inherited = referent(self.root, schema).into_iter().chain(items(&schema["allOf"]));
        let inherited = inherited.map(|part| self.of(part, depth));
        let mut all = [found.clone(), named].into_iter().chain(inherited);
        all.find(|shape| !shape.is_vague()).unwrap_or(found)
    }
}

/// No reference is ever fetched.
fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let fragment = schema["$ref"].as_str()?.strip_prefix('#')?;
    // RFC 6901, section 6.
    root.pointer(&percent_decode_str(fragment).decode_utf8_lossy())
}

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
