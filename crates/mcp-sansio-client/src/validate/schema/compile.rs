//! From a schema's JSON to its rules. Each subschema is compiled once, and without recursion.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::{ptr, slice};

use referencing::Draft;
use serde_json::{Map, Value};

use super::budget::Budget;
use super::failure::{Failure, unusable};
use super::pattern::Pattern;
use super::references::{Located, Resources};
use super::rules::{Contains, Node, Plain, Properties, Rule, Schema};
use super::values::{Decimal, canonical};

/// The keywords that `jsonschema` checks: those that read a string through, and the rest.
const OF_TEXT: [&str; 5] =
    ["minLength", "maxLength", "format", "contentEncoding", "contentMediaType"];
const OF_ANY: [&str; 9] = [
    "type",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];
const STEPS_PER_VALIDATOR: usize = 200;

pub(super) fn compile(root: &Value, mut budget: Budget<'_>) -> Result<Schema, Failure> {
    let resources = Resources::of(root, &mut budget)?;
    let (found, indices, plain, patterns) = Default::default();
    let mut compiler = Compiler { budget, resources, found, indices, plain, patterns };
    compiler.index(compiler.resources.locate(root, 0));

    let (mut nodes, mut dynamic_anchors) = (Vec::new(), Vec::new());
    loop {
        if let Some(&(schema, resource)) = compiler.found.get(nodes.len()) {
            nodes.push(Node { resource, rules: compiler.rules(schema, resource)? });
        } else if let Some(resource) = compiler.resources.all.get(dynamic_anchors.len()) {
            let (anchors, resource) = (resource.dynamic_anchors.clone(), dynamic_anchors.len());
            let mut anchors = Vec::from_iter(anchors);
            anchors.sort_unstable_by_key(|&(name, _)| name);
            let index =
                |(name, schema): (&str, _)| (name.into(), compiler.index((schema, resource)));
            dynamic_anchors.push(anchors.into_iter().map(index).collect());
        } else {
            break;
        }
    }
    let has_unevaluated = (nodes.iter().flat_map(|node| &node.rules))
        .any(|rule| matches!(rule, Rule::UnevaluatedProperties(_) | Rule::UnevaluatedItems(_)));
    Ok(Schema { nodes, dynamic_anchors, has_unevaluated })
}

struct Compiler<'a, 'b> {
    budget: Budget<'b>,
    resources: Resources<'a>,
    /// The subschemas that have an index, compiled or not.
    found: Vec<Located<'a>>,
    indices: HashMap<*const Value, usize>,
    plain: HashMap<(Draft, String), Arc<Plain>>,
    patterns: HashMap<&'a str, Arc<Pattern>>,
}

/// The keywords of one subschema.
#[derive(Clone, Copy)]
struct Keywords<'a> {
    object: &'a Map<String, Value>,
    resource: usize,
    draft: Draft,
}

impl<'a> Keywords<'a> {
    fn get(self, keyword: &str) -> Option<&'a Value> {
        // Schemas that name no draft still use the keyword that 2019-09 split in two.
        let value = self.object.get(keyword)?;
        (self.draft.is_known_keyword(keyword) || keyword == "dependencies").then_some(value)
    }

    fn read<T>(
        self,
        keyword: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        self.get(keyword).map(|value| read(value).ok_or_else(|| malformed(keyword))).transpose()
    }

    fn members(self, keyword: &str) -> Result<impl Iterator<Item = Member<'a>>, Failure> {
        Ok(self.read(keyword, Value::as_object)?.into_iter().flatten())
    }
}

type Member<'a> = (&'a String, &'a Value);

fn malformed(keyword: &str) -> Failure {
    unusable(format_args!("its {keyword:?} is malformed"))
}

fn names(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|name| name.as_str().map(String::from)).collect()
}

fn count(number: &Value) -> Option<usize> {
    number.as_f64().filter(|count| *count >= 0.0 && count.fract() == 0.0).map(|it| it as usize)
}

impl<'a> Compiler<'a, '_> {
    fn index(&mut self, located: Located<'a>) -> usize {
        *self.indices.entry(ptr::from_ref(located.0)).or_insert_with(|| {
            self.found.push(located);
            self.found.len() - 1
        })
    }

    fn inner(&mut self, outer: Keywords<'a>, schema: &'a Value) -> usize {
        self.index(self.resources.locate(schema, outer.resource))
    }

    fn one(&mut self, of: Keywords<'a>, keyword: &str) -> Option<usize> {
        of.get(keyword).map(|schema| self.inner(of, schema))
    }

    fn list(&mut self, of: Keywords<'a>, keyword: &str) -> Result<Option<Vec<usize>>, Failure> {
        let schemas = of.read(keyword, Value::as_array)?;
        Ok(schemas.map(|schemas| schemas.iter().map(|schema| self.inner(of, schema)).collect()))
    }

    /// Cheap and telling rules come first, and `unevaluated…` has to be last.
    fn rules(&mut self, schema: &'a Value, resource: usize) -> Result<Vec<Rule>, Failure> {
        self.budget.spend(10)?;
        let object = match schema {
            Value::Object(object) => object,
            Value::Bool(true) => return Ok(Vec::new()),
            Value::Bool(false) => return Ok(vec![Rule::Never]),
            _ => return Err(unusable("a schema in it is neither an object nor a boolean")),
        };
        let of = Keywords { object, resource, draft: self.resources.all[resource].draft };
        let (mut rules, references) = (Vec::new(), self.references(of)?);
        if of.draft <= Draft::Draft7 && !references.is_empty() {
            return Ok(references);
        }
        self.of_values(of, &mut rules)?;
        self.of_objects(of, &mut rules)?;
        self.of_arrays(of, &mut rules)?;
        rules.extend(references);
        rules.extend(self.list(of, "allOf")?.map(Rule::AllOf));
        rules.extend(self.list(of, "anyOf")?.map(Rule::AnyOf));
        rules.extend(self.list(of, "oneOf")?.map(Rule::OneOf));
        rules.extend(self.one(of, "not").map(Rule::Not));
        if let Some(condition) = self.one(of, "if") {
            rules.push(Rule::If(condition, self.one(of, "then"), self.one(of, "else")));
        }
        rules.extend(self.one(of, "unevaluatedProperties").map(Rule::UnevaluatedProperties));
        rules.extend(self.one(of, "unevaluatedItems").map(Rule::UnevaluatedItems));
        rules.shrink_to_fit();
        Ok(rules)
    }

    fn references(&mut self, of: Keywords<'a>) -> Result<Vec<Rule>, Failure> {
        let mut rules = Vec::new();
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = of.read(keyword, Value::as_str)? else { continue };
            let target = self.resources.resolve(reference, of.resource, &mut self.budget)?;
            let name = reference.split_once('#').map_or("", |(_, name)| name);
            // Core 8.2.3.2: it is dynamic only if it first lands on a dynamic anchor.
            let anchors = &self.resources.all[target.1].dynamic_anchors;
            rules.push(match keyword != "$ref" && anchors.contains_key(name) {
                true => Rule::DynamicRef(name.into(), self.index(target)),
                false => Rule::Ref(self.index(target)),
            });
        }
        Ok(rules)
    }

    fn of_values(&mut self, of: Keywords<'a>, rules: &mut Vec<Rule>) -> Result<(), Failure> {
        rules.extend(self.plain(of)?.map(Rule::Plain));
        let listed = of.read("enum", Value::as_array)?.map(Vec::as_slice);
        for values in of.get("const").map(slice::from_ref).into_iter().chain(listed) {
            let mut choices = HashSet::new();
            for value in values {
                choices.extend(canonical(value, usize::MAX, &mut self.budget)?);
            }
            let longest = choices.iter().map(Vec::len).max().unwrap_or(0);
            rules.push(Rule::Choices(choices, longest));
        }
        let divisor = |it: &Value| Decimal::of(it.as_number().filter(|_| it.as_f64() > Some(0.0))?);
        rules.extend(of.read("multipleOf", divisor)?.map(Rule::MultipleOf));
        if let Some(source) = of.read("pattern", Value::as_str)? {
            rules.push(Rule::Pattern(self.pattern(source)?));
        }
        Ok(())
    }

    fn plain(&mut self, of: Keywords<'a>) -> Result<Option<Arc<Plain>>, Failure> {
        let mut schema = Map::new();
        for &keyword in OF_ANY.iter().chain(&OF_TEXT) {
            // None of them has anything nested, or more items than there are types.
            let is_flat = |value: &Value| !value.is_object() && !value.is_array();
            let is_small = |value: &&Value| match value {
                Value::Array(items) => items.len() <= 7 && items.iter().all(is_flat),
                value => is_flat(value),
            };
            let value = of.read(keyword, |value| Some(value).filter(is_small))?;
            schema.extend(value.map(|value| (keyword.into(), value.clone())));
        }
        if schema.is_empty() {
            return Ok(None);
        }
        let schema = Value::Object(schema);
        let key = (of.draft, schema.to_string());
        if !self.plain.contains_key(&key) {
            self.budget.spend(STEPS_PER_VALIDATOR)?;
            let options = jsonschema::options().offline().with_draft(of.draft);
            let plain = Plain {
                validator: options.build(&schema).map_err(unusable)?,
                reads_text: OF_TEXT.iter().any(|keyword| schema.get(keyword).is_some()),
                is_quadratic: schema["format"] == "regex",
            };
            self.plain.insert(key.clone(), plain.into());
        }
        Ok(self.plain.get(&key).cloned())
    }

    fn pattern(&mut self, source: &'a str) -> Result<Arc<Pattern>, Failure> {
        if let Some(known) = self.patterns.get(source) {
            return Ok(Arc::clone(known));
        }
        let pattern = Arc::new(Pattern::compile(source, &mut self.budget)?);
        self.patterns.insert(source, Arc::clone(&pattern));
        Ok(pattern)
    }

    fn of_objects(&mut self, of: Keywords<'a>, rules: &mut Vec<Rule>) -> Result<(), Failure> {
        let (mut tags, mut named, mut patterned) = (Vec::new(), HashMap::new(), Vec::new());
        for (name, schema) in of.members("properties")? {
            let index = self.inner(of, schema);
            named.insert(name.clone(), index);
            let is_fixed = schema.get("const").or(schema.get("enum")).is_some();
            let is_leaf = || of.draft.subresources_of(schema).next().is_none();
            if is_fixed && is_leaf() {
                tags.push((name.clone(), index));
            }
        }
        for (source, schema) in of.members("patternProperties")? {
            patterned.push((self.pattern(source)?, self.inner(of, schema)));
        }
        rules.extend((!tags.is_empty()).then_some(Rule::Tags(tags)));
        rules.extend(of.read("required", names)?.map(Rule::Required));
        let additional = self.one(of, "additionalProperties");
        if !named.is_empty() || !patterned.is_empty() || additional.is_some() {
            rules.push(Rule::Properties(Properties { named, patterned, additional }));
        }
        rules.extend(self.one(of, "propertyNames").map(Rule::PropertyNames));
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, needs) in of.members(keyword)? {
                let rule = match needs.is_array() {
                    true => Rule::Required(names(needs).ok_or_else(|| malformed(keyword))?),
                    false => Rule::Ref(self.inner(of, needs)),
                };
                rules.push(Rule::Dependent(name.clone(), rule.into()));
            }
        }
        Ok(())
    }

    fn of_arrays(&mut self, of: Keywords<'a>, rules: &mut Vec<Rule>) -> Result<(), Failure> {
        let (first, rest) = match of.get("items").is_some_and(Value::is_array) {
            true => (self.list(of, "items")?, self.one(of, "additionalItems")),
            false => (self.list(of, "prefixItems")?, self.one(of, "items")),
        };
        if first.is_some() || rest.is_some() {
            rules.push(Rule::Items(first.unwrap_or_default(), rest));
        }
        if let Some(schema) = self.one(of, "contains") {
            let (least, most) = (of.read("minContains", count)?, of.read("maxContains", count)?);
            let count = least.unwrap_or(1)..=most.unwrap_or(usize::MAX);
            let evaluates = of.draft >= Draft::Draft202012;
            rules.push(Rule::Contains(Contains { schema, count, evaluates }));
        }
        if of.read("uniqueItems", Value::as_bool)? == Some(true) {
            rules.push(Rule::UniqueItems);
        }
        Ok(())
    }
}
