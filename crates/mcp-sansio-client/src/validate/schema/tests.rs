use serde_json::{Map, Value, json};

use super::{Failure, Schema};

/// The steps that a check takes. It has as much stack as the smallest that a main thread gets.
fn check(schema: &Value, value: &Value) -> Result<usize, Failure> {
    let (schema, value) = (schema.to_string(), value.to_string());
    let run =
        move || Schema::compile(schema.as_bytes(), &|| false)?.check(value.as_bytes(), &|| false);
    std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap()
}

#[track_caller]
fn flawed_at(schema: &Value, value: &Value) -> String {
    match check(schema, value) {
        Err(Failure::Invalid { path, .. }) => path,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn refused(schema: &Value, value: &Value, limit: &str) {
    let outcome = check(schema, value);
    assert!(matches!(&outcome, Err(Failure::Limit(it)) if it.contains(limit)), "{outcome:?}");
}

/// `length` definitions, each made by `link` from a reference to the next, and then `last`.
fn chain(length: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let link = |n: usize| (n.to_string(), link(json!({"$ref": format!("#/$defs/{}", n + 1)})));
    let all: Map<_, _> = (0..length).map(link).chain([(length.to_string(), last)]).collect();
    json!({"$ref": "#/$defs/0", "$defs": all})
}

fn expression(union: &str) -> Value {
    let binary = |op| {
        let properties =
            json!({"left": {"$ref": "#"}, "op": {"const": op}, "right": {"$ref": "#"}});
        json!({"type": "object", "properties": properties, "required": ["left", "op", "right"]})
    };
    let properties = json!({"op": {"const": "number"}, "value": {"type": "number"}});
    let number = json!({"type": "object", "properties": properties, "required": ["op", "value"]});
    json!({union: [binary("add"), binary("multiply"), number]})
}

fn tree(depth: usize, leaf: Value) -> Value {
    let one = json!({"op": "number", "value": 1});
    (0..depth).fold(leaf, |left, _| json!({"left": left, "op": "multiply", "right": one}))
}

#[test]
fn a_deep_tree_passes_and_its_wrong_leaf_is_named() {
    for (union, depth) in [("anyOf", 12), ("oneOf", 40), ("anyOf", 120)] {
        let (schema, path) = (expression(union), "/left".repeat(depth));
        check(&schema, &tree(depth, json!({"op": "number", "value": 2}))).unwrap();
        let at = |leaf| flawed_at(&schema, &tree(depth, leaf));
        assert_eq!(at(json!({"op": "number", "value": "2"})), format!("{path}/value"));
        assert_eq!(at(json!({"op": "divide"})), format!("{path}/op"));
        assert_eq!(at(json!({"op": "number"})), path);
    }
}

#[test]
fn ten_times_the_input_takes_about_ten_times_the_steps() {
    type Case = fn(usize) -> (Value, Value);
    fn twice(n: usize, link: fn(Value) -> Value) -> (Value, Value) {
        (chain(n, link, json!({"properties": {"a": true}})), json!({"a": 1}))
    }
    let cases: [(&str, Case); 11] = [
        ("tree", |n| (expression("oneOf"), tree(n, json!({"op": "number", "value": 2})))),
        ("untagged union", |n| {
            let branch = |most| json!({"items": {"$ref": "#"}, "not": {"minItems": most}});
            let schema = json!({"anyOf": [branch(0), branch(1), {"items": {"$ref": "#"}}]});
            (schema, (0..n).fold(json!([]), |inner, _| json!([inner])))
        }),
        ("allOf", |n| twice(n, |next| json!({"allOf": [next, next]}))),
        ("oneOf", |n| twice(n, |next| json!({"oneOf": [next, {"not": next}]}))),
        ("if", |n| twice(n, |next| json!({"if": next, "then": next, "else": next}))),
        ("unevaluated", |n| {
            twice(n, |next| json!({"anyOf": [next, next], "unevaluatedProperties": false}))
        }),
        ("backtracking", |n| {
            (json!({"not": {"pattern": "^(a+)+$"}}), json!("a".repeat(n * 100) + "b"))
        }),
        ("searching", |n| (json!({"not": {"pattern": "[a-z]+0"}}), json!("a".repeat(n * 100)))),
        ("uniqueItems", |n| {
            (json!({"uniqueItems": true}), (0..n * 100).map(|n| json!({"n": [n]})).collect())
        }),
        ("enum", |n| {
            let all: Value = (0..n * 100).map(|n| json!([n])).collect();
            (json!({"items": {"enum": all}}), all)
        }),
        ("multipleOf", |n| (json!({"items": {"multipleOf": 1e-308}}), json!(vec![1e308; n * 100]))),
    ];
    for (name, case) in cases {
        let [small, large] = [10, 100].map(|size| {
            let (schema, value) = case(size);
            check(&schema, &value).unwrap_or_else(|failure| panic!("{name}: {failure:?}"))
        });
        assert!(large <= 13 * small, "{name}: {small} and {large} steps");
    }
}

#[test]
fn a_product_of_two_sizes_is_refused_and_never_passes() {
    let wide = json!({"items": {"allOf": vec![json!({"minimum": 0}); 2000]}});
    let many = json!(vec![1; 2000]);
    for schema in
        [json!({"not": {"not": wide}}), json!({"anyOf": [wide, true]}), json!({"if": wide})]
    {
        refused(&schema, &many, "limit of 1400100 steps");
    }
    refused(&json!({"pattern": "(?=(?=.*b).)"}), &json!("a".repeat(5000)), "steps");
}

#[test]
fn each_limit_is_named() {
    let any = json!({"a": 1});
    let links: [fn(Value) -> Value; 7] = [
        |next| next,
        |next| json!({"allOf": [next]}),
        |next| json!({"anyOf": [next]}),
        |next| json!({"not": next}),
        |next| json!({"if": true, "then": next}),
        |next| json!({"dependentSchemas": {"a": next}}),
        |next| json!({"$dynamicAnchor": "a", "$dynamicRef": "#a", "$defs": {"unused": next}}),
    ];
    for link in links {
        refused(&chain(5000, link, json!(true)), &any, "limit of 512");
    }
    refused(&json!({"$ref": "#"}), &any, "in a circle");
    let deep = (0..200).fold(json!({}), |inner, _| json!({"not": inner}));
    refused(&deep, &any, "the schema is nested deeper");
    refused(&json!({}), &deep, "the value is nested deeper");
    refused(&json!({"title": "a".repeat(1 << 20)}), &any, "1 MiB");
    refused(&json!({"$id": "a".repeat(3000)}), &any, "2 KiB");
    refused(&json!({"pattern": "a".repeat(20_000)}), &any, "16 KiB");
    for pattern in ["((a{1000}){1000}){1000}", "(a|){4000000000}", &r"\cA".repeat(5000)] {
        refused(&json!({"pattern": pattern}), &any, "compiling the schema");
    }
    refused(&json!({"pattern": r"^(a*)*\1$"}), &json!("aab"), "backreference");
}

#[test]
fn compiling_and_checking_stop_when_time_is_up() {
    let wide = json!({"allOf": vec![json!({}); 1000]}).to_string();
    assert_eq!(Schema::compile(wide.as_bytes(), &|| true).err(), Some(Failure::Late));
    let schema = Schema::compile(br#"{"items": {}}"#, &|| true).unwrap();
    assert_eq!(
        schema.check(json!(vec![0; 10_000]).to_string().as_bytes(), &|| true),
        Err(Failure::Late)
    );
}

/// Schemas, values and patterns that are small enough for `jsonschema` to be the judge.
#[test]
fn verdicts_agree_with_the_jsonschema_crate() {
    let draft_7 = "http://json-schema.org/draft-07/schema#";
    let mut schemas = json!([
        {"type": ["integer", "null"], "minimum": 2},
        {"enum": [1, "a", [1, 2], {"a": 1.0, "b": "x"}]},
        {"const": null},
        {"multipleOf": 0.1}, {"multipleOf": 3}, {"multipleOf": 1e300},
        {"uniqueItems": true},
        {"prefixItems": [{"const": 1}], "items": {"type": "string"}},
        {"contains": {"type": "integer"}, "minContains": 2, "maxContains": 2},
        {"contains": {"const": 2}, "prefixItems": [true], "unevaluatedItems": false},
        {"properties": {"a": {"const": 1}}, "patternProperties": {"^b": {"type": "string"}},
            "additionalProperties": false},
        {"propertyNames": {"maxLength": 1}, "required": ["a"]},
        {"dependentRequired": {"a": ["b"]}}, {"dependencies": {"b": {"required": ["a"]}}},
        {"oneOf": [{"type": "number"}, {"type": "integer"}]},
        {"if": {"type": "string"}, "then": {"minLength": 2}, "else": {"not": {"type": "array"}}},
        {"anyOf": [{"properties": {"a": true}}, {"properties": {"b": {"type": "string"}}}],
            "unevaluatedProperties": false},
        {"$id": "https://example.com/a/", "$ref": "b#it",
            "$defs": {"b": {"$id": "b", "$defs": {"c": {"$anchor": "it", "type": "string"}}}}},
        {"$ref": "#/$defs/a~1b%20c", "$defs": {"a/b c": {"type": "array"}}},
        {"$id": "https://example.com/numbers", "$ref": "list", "$defs": {
            "item": {"$dynamicAnchor": "item", "type": "number"},
            "list": {"$id": "list", "items": {"$dynamicRef": "#item"},
                "$defs": {"item": {"$dynamicAnchor": "item"}}}}},
        {"$ref": "https://json-schema.org/draft/2020-12/schema"},
        {"$schema": draft_7, "$ref": "#/definitions/a", "type": "null",
            "definitions": {"a": {"format": "email", "items": [true], "additionalItems": false}}},
    ]);
    let patterns = [
        "",
        "a|^$",
        r"^\w+@\w+\.[a-z]{2,3}$",
        r"^(?!\.)(?!.*\.\.)[a-z.]+$",
        r"(?<=a)b",
        r"(?<!a\.)\.b",
        r"^\p{L}{2}$",
        r"\bb\b",
        "^(a|ab)*$",
        "^.{0,2}$",
        "(?i)^AB$",
        r"^[^\d\s]?b",
    ];
    schemas.as_array_mut().unwrap().extend(patterns.map(|pattern| json!({"pattern": pattern})));
    let values = json!([
        null, true, 0, 1, 1.0, 3, 0.3, 0.35, -9, "", "a", "ab", "aab", "a.b", "a..b", "éß",
        "a@b.org", [], [1], [1, 2], [1, 1.0], [1, "a"], [1, 2, 3], [{"a": 1}, {"a": 1}], {},
        {"a": 1}, {"b": "x", "a": 1}, {"b": 2}, {"a": 2, "long": 0}, {"items": {"type": 5}},
    ]);
    for schema in schemas.as_array().unwrap() {
        let judge = jsonschema::validator_for(schema).unwrap();
        for value in values.as_array().unwrap() {
            let passes = match check(schema, value) {
                Err(Failure::Invalid { .. }) => false,
                outcome => outcome.map(|_| true).unwrap(),
            };
            assert_eq!(passes, judge.is_valid(value), "{value} against {schema}");
        }
    }
}

#[test]
fn a_malformed_schema_is_unusable() {
    let schemas = json!([
        {"type": "text"}, {"required": true}, {"items": 1}, {"pattern": "("}, {"multipleOf": 0},
        {"$ref": "#/nothing"}, {"$ref": "other.json"}, {"$schema": "https://example.com/own"},
    ]);
    for schema in schemas.as_array().unwrap() {
        assert!(matches!(check(schema, &json!(1)), Err(Failure::Unusable(_))), "{schema}");
    }
}

#[test]
fn multiples_are_judged_in_decimal() {
    for (divisor, multiple, other) in
        [(3.0, 3e300, 2e300), (0.01, 19.99, 1e-300), (1e308, 0.0, 1.0)]
    {
        let schema = json!({"multipleOf": divisor});
        check(&schema, &json!(multiple)).unwrap();
        assert_eq!(flawed_at(&schema, &json!(other)), "");
    }
}
