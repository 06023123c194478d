//! Applies a schema's rules to a value.
//!
//! Only a reference can apply a subschema to one value twice, so remembering what came of
//! references keeps a recursive union from taking exponential time.

use std::collections::{HashMap, HashSet};
use std::ptr;

use serde_json::Value;

use super::budget::Budget;
use super::failure::Failure;
use super::flaw::{Flaw, Why};
use super::rules::{Contains, Properties, Rule, Schema};
use super::values::{Decimal, canonical};

/// How many subschemas may be applied within each other. It bounds the stack.
const MAX_NESTING: usize = 512;
/// What took fewer steps is worked out again rather than remembered.
const WORTH_REMEMBERING: usize = 16;
/// All is forgotten when about this much is remembered.
const MAX_REMEMBERED_BYTES: usize = 32 << 20;

pub(super) fn check(schema: &Schema, root: &Value, budget: Budget<'_>) -> Result<usize, Failure> {
    let (known, scopes) = (HashMap::new(), vec![Vec::new()]);
    let mut run =
        Run { schema, budget, nesting: 0, known, known_bytes: 0, scopes, entered: HashMap::new() };
    match run.apply(0, At { value: root, id: address(root), depth: 0, scope: 0 }) {
        Ok(_) => Ok(run.budget.spent()),
        Err(Stop::Flaw(flaw)) => Err(flaw.explain(root)),
        Err(Stop::Failure(failure)) => Err(*failure),
    }
}

struct Run<'a> {
    schema: &'a Schema,
    budget: Budget<'a>,
    nesting: usize,
    /// What came of a subschema, a value's id and a scope.
    known: HashMap<(usize, usize, u32), Verdict<'a>>,
    known_bytes: usize,
    /// Each dynamic scope (Core 7.1): its resources that have dynamic anchors, outermost first.
    scopes: Vec<Vec<usize>>,
    /// The scope that follows from a scope and a resource.
    entered: HashMap<(u32, usize), u32>,
}

/// A value, and how it was reached.
#[derive(Clone, Copy)]
struct At<'v> {
    value: &'v Value,
    /// Its address, or that of the property's name which it stands for.
    id: usize,
    depth: u32,
    scope: u32,
}

impl At<'_> {
    fn inside(self, value: &Value) -> At<'_> {
        At { value, id: address(value), depth: self.depth + 1, scope: self.scope }
    }

    fn demand<'a>(self, holds: bool, why: Why<'a>) -> Outcome<'a> {
        if holds { Ok(()) } else { Err(Stop::Flaw(Flaw::new(self.value, self.depth, why))) }
    }
}

fn address<T>(of: &T) -> usize {
    ptr::from_ref(of).addr()
}

/// Which of a value's items or members have been evaluated (Core 11). The rest have not.
type Evaluated = Vec<bool>;
type Verdict<'a> = Result<Evaluated, Flaw<'a>>;
type Outcome<'a, T = ()> = Result<T, Stop<'a>>;

/// A flaw can be caught by `anyOf`, `not` and their like. A failure ends the whole check.
enum Stop<'a> {
    Flaw(Flaw<'a>),
    Failure(Box<Failure>),
}

impl From<Failure> for Stop<'_> {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure.into())
    }
}

fn caught(outcome: Outcome<'_, Evaluated>) -> Outcome<'_, Verdict<'_>> {
    match outcome {
        Err(Stop::Flaw(flaw)) => Ok(Err(flaw)),
        outcome => outcome.map(Ok),
    }
}

/// What has come of a union's branches so far.
#[derive(Default)]
struct Tally<'a> {
    fits: usize,
    best: Option<Flaw<'a>>,
}

impl<'a> Tally<'a> {
    #[inline(never)]
    fn outcome(&self, only_one: bool, at: &At<'_>) -> Outcome<'a> {
        match (self.fits, self.best) {
            (0, Some(flaw)) => Err(Stop::Flaw(flaw)),
            (fits, _) => at.demand(
                fits == 1 || (fits > 1 && !only_one),
                Why::Says("value does not fit exactly one of the alternatives"),
            ),
        }
    }
}

fn too_deep<'a>() -> Stop<'a> {
    let cause =
        format!("its subschemas nest deeper than the limit of {MAX_NESTING}, or in a circle");
    Failure::Limit(cause).into()
}

// The methods that recurse are kept small, since each one's frame can be on the stack many times.
// For the same reason they borrow `at`: unoptimised, each call would have a copy of its own.
impl<'a> Run<'a> {
    fn apply(&mut self, index: usize, mut at: At<'_>) -> Outcome<'a, Evaluated> {
        if self.nesting == MAX_NESTING {
            return Err(too_deep());
        }
        let (node, mut done) = (&self.schema.nodes[index], Evaluated::new());
        at.scope = self.enter(at.scope, node.resource, node.rules.len())?;
        self.nesting += 1;
        let mut outcome = Ok(());
        for rule in &node.rules {
            outcome = self.rule(rule, &at, &mut done);
            if outcome.is_err() {
                break;
            }
        }
        self.nesting -= 1;
        outcome.map(|()| done)
    }

    /// Pays for a subschema with so many rules, and gives the scope within it.
    fn enter(&mut self, scope: u32, resource: usize, rules: usize) -> Outcome<'a, u32> {
        self.budget.spend(1 + rules)?;
        if self.schema.dynamic_anchors[resource].is_empty() {
            return Ok(scope);
        }
        if let Some(&inner) = self.entered.get(&(scope, resource)) {
            return Ok(inner);
        }
        let (outer, mut inner) = (&self.scopes[scope as usize], scope);
        self.budget.spend(100 + 8 * outer.len())?;
        if !outer.contains(&resource) {
            inner = self.scopes.len() as u32;
            self.scopes.push([outer, &[resource][..]].concat());
        }
        self.entered.insert((scope, resource), inner);
        Ok(inner)
    }

    fn rule(&mut self, rule: &'a Rule, at: &At<'_>, done: &mut Evaluated) -> Outcome<'a> {
        match rule {
            Rule::Tags(tags) => self.tags(tags, at),
            Rule::Dependent(name, rule) => self.dependent(name, rule, at, done),
            Rule::Properties(properties) => self.properties(properties, at, done),
            Rule::PropertyNames(schema) => self.property_names(*schema, at),
            Rule::Items(first, rest) => self.items(first, *rest, at, done),
            Rule::Contains(contains) => self.contains(contains, at, done),
            Rule::Ref(target) => self.follow(*target, at, done),
            Rule::DynamicRef(name, target) => self.follow_dynamic(name, *target, at, done),
            Rule::AllOf(parts) => self.all_of(parts, at, done),
            Rule::AnyOf(branches) => self.union(branches, false, at, done),
            Rule::OneOf(branches) => self.union(branches, true, at, done),
            Rule::Not(schema) => self.not(*schema, at),
            Rule::If(condition, then, or) => self.condition(*condition, [*then, *or], at, done),
            Rule::UnevaluatedProperties(it) if at.value.is_object() => self.rest(*it, at, done),
            Rule::UnevaluatedItems(it) if at.value.is_array() => self.rest(*it, at, done),
            _ => self.assertion(rule, at),
        }
    }

    /// A rule without subschemas.
    #[inline(never)]
    fn assertion(&mut self, rule: &'a Rule, at: &At<'_>) -> Outcome<'a> {
        let budget = &mut self.budget;
        match (rule, at.value) {
            (Rule::Never, _) => at.demand(false, Why::Says("no value is allowed here")),
            (Rule::Plain(plain), value) => {
                let length = value.as_str().filter(|_| plain.reads_text).map_or(0, str::len);
                budget.spend(length / 4)?;
                if plain.is_quadratic {
                    budget.spend(length.saturating_mul(length / 1024))?;
                }
                at.demand(plain.validator.is_valid(value), Why::Plain(plain))
            }
            (Rule::Choices(choices, longest), value) => {
                let is_one =
                    canonical(value, *longest, budget)?.is_some_and(|it| choices.contains(&it));
                at.demand(is_one, Why::Says("value is not one of those allowed"))
            }
            (Rule::MultipleOf(divisor), Value::Number(number)) => {
                budget.spend(8)?;
                let divides = Decimal::of(number).is_some_and(|number| divisor.divides(number));
                at.demand(divides, Why::Says("value is not a multiple of its \"multipleOf\""))
            }
            (Rule::Pattern(pattern), Value::String(text)) => {
                at.demand(pattern.is_in(text, budget)?, Why::Pattern(pattern))
            }
            (Rule::UniqueItems, Value::Array(items)) => {
                let mut seen = HashSet::new();
                items.iter().try_for_each(|item| {
                    let is_new = seen.insert(canonical(item, usize::MAX, budget)?);
                    at.demand(is_new, Why::Says("value has non-unique elements"))
                })
            }
            (Rule::Required(names), Value::Object(members)) => names.iter().try_for_each(|name| {
                budget.read(name.len())?;
                at.demand(members.contains_key(name), Why::Missing(name))
            }),
            _ => Ok(()),
        }
    }

    fn member<'v>(&mut self, name: &str, at: &At<'v>) -> Outcome<'a, Option<&'v Value>> {
        self.budget.read(name.len())?;
        Ok(at.value.get(name))
    }

    fn tags(&mut self, tags: &[(String, usize)], at: &At<'_>) -> Outcome<'a> {
        for (name, schema) in tags {
            if let Some(value) = self.member(name, at)?
                && let Err(flaw) = caught(self.apply(*schema, at.inside(value)))?
            {
                return Err(Stop::Flaw(flaw.of_tag(at.depth)));
            }
        }
        Ok(())
    }

    fn dependent(
        &mut self,
        name: &str,
        rule: &'a Rule,
        at: &At<'_>,
        done: &mut Evaluated,
    ) -> Outcome<'a> {
        match (self.member(name, at)?, rule) {
            (None, _) => Ok(()),
            (_, Rule::Ref(schema)) => self.follow(*schema, at, done),
            _ => self.assertion(rule, at),
        }
    }

    fn properties(&mut self, rule: &Properties, at: &At<'_>, done: &mut Evaluated) -> Outcome<'a> {
        let Value::Object(members) = at.value else { return Ok(()) };
        for (place, (name, value)) in members.iter().enumerate() {
            for schema in self.schemas_of(name, rule)? {
                self.apply(schema, at.inside(value))?;
                self.mark(place, done);
            }
        }
        Ok(())
    }

    fn schemas_of(&mut self, name: &str, rule: &Properties) -> Outcome<'a, Vec<usize>> {
        self.budget.read(name.len())?;
        let mut schemas = Vec::from_iter(rule.named.get(name).copied());
        for (pattern, schema) in &rule.patterned {
            schemas.extend(pattern.is_in(name, &mut self.budget)?.then_some(schema));
        }
        schemas.extend(rule.additional.filter(|_| schemas.is_empty()));
        Ok(schemas)
    }

    fn property_names(&mut self, schema: usize, at: &At<'_>) -> Outcome<'a> {
        for (name, value) in at.value.as_object().into_iter().flatten() {
            self.budget.read(name.len())?;
            let (text, member) = (Value::from(name.as_str()), at.inside(value));
            let verdict =
                caught(self.apply(schema, At { value: &text, id: address(name), ..member }))?;
            member.demand(verdict.is_ok(), Why::Says("the property's name is not allowed"))?;
        }
        Ok(())
    }

    fn items(
        &mut self,
        first: &[usize],
        rest: Option<usize>,
        at: &At<'_>,
        done: &mut Evaluated,
    ) -> Outcome<'a> {
        let Value::Array(items) = at.value else { return Ok(()) };
        for (place, item) in items.iter().enumerate() {
            let Some(schema) = first.get(place).copied().or(rest) else { break };
            self.apply(schema, at.inside(item))?;
            self.mark(place, done);
        }
        Ok(())
    }

    fn contains(&mut self, rule: &Contains, at: &At<'_>, done: &mut Evaluated) -> Outcome<'a> {
        let Value::Array(items) = at.value else { return Ok(()) };
        let mut count = 0;
        for (place, item) in items.iter().enumerate() {
            if caught(self.apply(rule.schema, at.inside(item)))?.is_ok() {
                count += 1;
                if rule.evaluates {
                    self.mark(place, done);
                }
            }
        }
        at.demand(
            rule.count.contains(&count),
            Why::Says("too few or too many items fit \"contains\""),
        )
    }

    /// Applies `schema` to the items or members that nothing has evaluated.
    fn rest(&mut self, schema: usize, at: &At<'_>, done: &mut Evaluated) -> Outcome<'a> {
        let members = at.value.as_object().into_iter().flat_map(|members| members.values());
        let all: Vec<_> = at.value.as_array().into_iter().flatten().chain(members).collect();
        self.budget.spend(all.len())?;
        for (place, value) in all.into_iter().enumerate() {
            if done.get(place) != Some(&true) {
                self.apply(schema, at.inside(value))?;
                self.mark(place, done);
            }
        }
        Ok(())
    }

    fn follow(&mut self, target: usize, at: &At<'_>, done: &mut Evaluated) -> Outcome<'a> {
        let (key, start) = ((target, at.id, at.scope), self.budget.spent());
        let outcome = match self.known.get(&key) {
            Some(verdict) => verdict.clone().map_err(Stop::Flaw),
            None => self.apply(target, *at),
        };
        self.remember(key, start, outcome, done)
    }

    #[inline(never)]
    fn remember(
        &mut self,
        key: (usize, usize, u32),
        start: usize,
        outcome: Outcome<'a, Evaluated>,
        done: &mut Evaluated,
    ) -> Outcome<'a> {
        let verdict = caught(outcome)?;
        if self.budget.spent() - start >= WORTH_REMEMBERING {
            self.known_bytes += 128 + verdict.as_ref().map_or(0, Vec::len);
            if self.known_bytes > MAX_REMEMBERED_BYTES {
                (self.known, self.known_bytes) = (HashMap::new(), 0);
            }
            self.known.insert(key, verdict.clone());
        }
        self.merge(verdict.map_err(Stop::Flaw), done)
    }

    fn follow_dynamic(
        &mut self,
        name: &str,
        first: usize,
        at: &At<'_>,
        done: &mut Evaluated,
    ) -> Outcome<'a> {
        let scope = &self.scopes[at.scope as usize];
        self.budget.read(scope.len() * (16 + name.len()))?;
        let anchor = |&resource: &usize| self.schema.dynamic_anchors[resource].get(name).copied();
        self.follow(scope.iter().find_map(anchor).unwrap_or(first), at, done)
    }

    fn all_of(&mut self, parts: &[usize], at: &At<'_>, done: &mut Evaluated) -> Outcome<'a> {
        for &part in parts {
            let outcome = self.apply(part, *at);
            self.merge(outcome, done)?;
        }
        Ok(())
    }

    fn union(
        &mut self,
        branches: &[usize],
        only_one: bool,
        at: &At<'_>,
        done: &mut Evaluated,
    ) -> Outcome<'a> {
        let mut tally = Tally::default();
        for &branch in branches {
            let outcome = self.apply(branch, *at);
            self.count(outcome, &mut tally, done)?;
            if tally.fits > 0 && !only_one && !self.schema.has_unevaluated {
                break;
            }
        }
        tally.outcome(only_one, at)
    }

    #[inline(never)]
    fn count(
        &mut self,
        outcome: Outcome<'a, Evaluated>,
        tally: &mut Tally<'a>,
        done: &mut Evaluated,
    ) -> Outcome<'a> {
        match outcome {
            Err(Stop::Flaw(flaw)) => tally.best = Some(tally.best.map_or(flaw, |it| it.or(flaw))),
            outcome => {
                self.merge(outcome, done)?;
                tally.fits += 1;
            }
        }
        Ok(())
    }

    fn not(&mut self, schema: usize, at: &At<'_>) -> Outcome<'a> {
        let verdict = caught(self.apply(schema, *at))?;
        at.demand(verdict.is_err(), Why::Says("value fits a schema that it must not"))
    }

    fn condition(
        &mut self,
        condition: usize,
        [then, otherwise]: [Option<usize>; 2],
        at: &At<'_>,
        done: &mut Evaluated,
    ) -> Outcome<'a> {
        let next = match self.apply(condition, *at) {
            Err(Stop::Flaw(_)) => otherwise,
            outcome => self.merge(outcome, done).map(|()| then)?,
        };
        self.all_of(next.as_slice(), at, done)
    }

    fn mark(&self, place: usize, done: &mut Evaluated) {
        if self.schema.has_unevaluated {
            done.resize(done.len().max(place + 1), false);
            done[place] = true;
        }
    }

    fn merge(&mut self, outcome: Outcome<'a, Evaluated>, done: &mut Evaluated) -> Outcome<'a> {
        let more = outcome?;
        self.budget.spend(more.len() / 8)?;
        done.resize(done.len().max(more.len()), false);
        done.iter_mut().zip(more).for_each(|(done, more)| *done |= more);
        Ok(())
    }
}
