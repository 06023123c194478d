use serde_json::{Map, Value, json};

use super::{Arguments, Signature};

/// The JSON that is sent for `words`, or the message and hint.
fn sent(schema: &Value, words: &[(&str, &str)]) -> Result<String, String> {
    let mut arguments = Arguments::default();
    words.iter().for_each(|(name, word)| arguments.add_word(name, word).unwrap());
    match arguments.typed("the tool", &Signature::of(schema)) {
        Ok(object) => Ok(serde_json::to_string(&object).unwrap()),
        Err(failure) => Err(format!("{}; {}", failure.message, failure.hint.unwrap_or_default())),
    }
}

/// Checks what each word becomes for a property of this schema. `!` means that it is refused.
#[track_caller]
fn check(property: Value, cases: &[(&str, &str)]) {
    let definitions = json!({
        "count": {"type": "integer"},
        "zip": {"type": "string"},
        "Id<User>": {"type": "string"},
        "loop": {"anyOf": [{"$ref": "#/$defs/loop"}, {"$ref": "#/$defs/loop"}]},
    });
    let schema = json!({"properties": {"v": property}, "$defs": definitions});
    for &(word, json) in cases {
        let expected = (json != "!").then(|| format!(r#"{{"v":{json}}}"#));
        assert_eq!(sent(&schema, &[("v", word)]).ok(), expected, "{word:?}");
    }
}

#[test]
fn a_string_stays_as_typed() {
    let words = ["007", "1200", "true", "null", "", " a=b ", "[1]", "\"quoted\""];
    for word in words {
        check(json!({"type": "string"}), &[(word, &json!(word).to_string())]);
    }
}

#[test]
fn integers_keep_every_digit() {
    let huge = "-123456789012345678901234567890";
    check(json!({"type": "integer"}), &[(huge, huge), ("9007199254740993", "9007199254740993")]);
    check(json!({"type": "integer"}), &[("007", "7"), ("+5", "5"), ("3.0", "3"), ("00", "0")]);
    check(json!({"type": "integer"}), &[("1.5", "!"), ("", "!"), ("1,200", "!"), ("1.000", "!")]);
}

#[test]
fn numbers_and_flags_take_their_usual_spellings() {
    check(json!({"type": "number"}), &[("1200", "1200"), ("-1.5e3", "-1.5e3"), ("-.5", "-0.5")]);
    check(json!({"type": "number"}), &[("NaN", "!"), ("1e999", "!"), ("1,5", "!"), (".", "!")]);
    check(json!({"type": "boolean"}), &[("True", "true"), ("no", "false"), ("maybe", "!")]);
}

#[test]
fn a_union_takes_json_of_a_wanted_kind_before_a_string() {
    check(
        json!({"type": ["string", "integer"]}),
        &[("7", "7"), ("007", r#""007""#), ("1.5", r#""1.5""#)],
    );
    let optional = |kind| json!({"anyOf": [{"type": kind}, {"type": "null"}]});
    check(optional("integer"), &[("7", "7"), ("null", "null"), ("x", "!")]);
    check(optional("string"), &[("7", r#""7""#), ("null", "null"), ("", r#""""#)]);
    check(json!({"type": "integer", "nullable": true}), &[("null", "null")]);
    check(json!({"type": "string", "oneOf": [{"format": "date"}]}), &[("7", r#""7""#)]);
}

#[test]
fn choices_have_their_own_types() {
    let choices = json!({"enum": ["1", 2, 3.0, true]});
    check(choices, &[("1", r#""1""#), ("2", "2"), ("3", "3"), ("true", "true"), ("4", "!")]);
    check(json!({"type": "string", "oneOf": [{"const": "no"}]}), &[("no", r#""no""#), ("x", "!")]);
}

#[test]
fn choices_past_the_limit_are_left_to_the_server() {
    let numbers: Vec<String> = (0..2000).map(|number| number.to_string()).collect();
    let branches: Vec<Value> = numbers.iter().map(|number| json!({"const": number})).collect();
    check(json!({"type": "string", "enum": numbers}), &[("1999", r#""1999""#)]);
    check(json!({"type": "string", "oneOf": branches[..200]}), &[("199", r#""199""#)]);
    check(json!({"oneOf": branches}), &[("1999", r#""1999""#), ("2000", r#""2000""#)]);
}

#[test]
fn arrays_and_objects_are_json() {
    check(json!({"type": "array"}), &[("[1, 2]", "[1, 2]"), ("1,2", "!"), ("{}", "!")]);
    check(json!({"type": "object"}), &[(r#"{"a":1}"#, r#"{"a":1}"#), ("{a:1}", "!")]);
}

#[test]
fn local_references_are_followed() {
    check(json!({"$ref": "#/$defs/Id%3CUser%3E"}), &[("12", r#""12""#)]);
    check(json!({"$ref": "#/$defs/zip"}), &[("12", r#""12""#)]);
    check(json!({"allOf": [{"title": "n"}, {"$ref": "#/$defs/count"}]}), &[("012", "12")]);
    check(json!({"oneOf": [{"$ref": "#/$defs/count"}, {"type": "null"}]}), &[("x", "!")]);
    let schema =
        json!({"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"v": {"type": "string"}}}}});
    assert_eq!(sent(&schema, &[("v", "1")]).unwrap(), r#"{"v":"1"}"#);
}

#[test]
fn without_a_usable_type_json_is_json_and_the_rest_is_text() {
    for vague in
        [json!({}), json!(true), json!({"$ref": "#/$defs/loop"}), json!({"$ref": "other.json"})]
    {
        check(vague, &[("12", "12"), ("007", r#""007""#), ("[1]", "[1]"), ("yes", r#""yes""#)]);
    }
}

#[test]
fn mistakes_are_named() {
    let schema =
        json!({"properties": {"count": {"type": ["integer", "null"]}}, "required": ["count"]});
    let message = |words| sent(&schema, words).unwrap_err();
    assert_eq!(
        message(&[("count", "x")]),
        r#"the argument "count" takes integer or null, not "x"; "#
    );
    assert_eq!(
        message(&[("cuont", "1")]),
        r#"the tool has no argument "cuont"; did you mean count?"#
    );
    assert_eq!(message(&[]), "the tool needs the argument count=<integer or null>; ");
}

#[test]
fn other_names_pass_where_the_schema_invites_them() {
    let strings = json!({"properties": {"a": {}}, "additionalProperties": {"type": "string"}});
    assert_eq!(sent(&strings, &[("b", "1")]).unwrap(), r#"{"b":"1"}"#);
    assert_eq!(sent(&json!({"type": "object"}), &[("b", "1")]).unwrap(), r#"{"b":1}"#);
    assert!(sent(&json!({"additionalProperties": false}), &[("b", "1")]).is_err());
}

#[test]
fn fractions_keep_every_digit() {
    let words = ["0.1000000000000000000000000001", "1.50", "1e2", "[12345678901234567890123.0]"];
    check(json!({"type": ["number", "array"]}), &words.map(|word| (word, word)));
    check(json!({}), &words.map(|word| (word, word)));
}

/// `size` properties refer to the first of `definitions`.
fn sharing(size: usize, definitions: impl IntoIterator<Item = Value>) -> Value {
    let property = |n| (format!("p{n}"), json!({"anyOf": [to(0), {"const": true}]}));
    let properties: Map<_, _> = (0..size).map(property).collect();
    json!({"properties": properties, "$defs": Value::from_iter(definitions), "allOf": [{"$ref": "#"}]})
}

fn to(index: usize) -> Value {
    json!({"$ref": format!("#/$defs/{index}")})
}

#[test]
fn ten_times_the_schema_and_words_take_about_ten_times_the_memory() {
    let kinds: [fn(usize) -> Value; 6] = [
        |n| sharing(n, [json!({"$ref": "#/$defs/0", "type": vec!["x"; n]})]),
        |n| sharing(n, (1..n).map(|next| json!({"anyOf": [to(next), to(next)]}))),
        |n| sharing(n, (1..n).map(|next| json!({"allOf": [to(next), to(next)]}))),
        |n| sharing(n, [json!({"oneOf": Value::from_iter((0..n).map(|n| json!({"const": n})))})]),
        |n| sharing(n, [json!({"enum": Value::from_iter(0..n)})]),
        |n| sharing(n, [json!({"enum": [1, "long".repeat(n), vec![0; n]]})]),
    ];
    for (kind, schema) in kinds.into_iter().enumerate() {
        let [small, large] = [300, 3000].map(|size| {
            let (schema, mut arguments) = (schema(size), Arguments::default());
            (0..size).for_each(|n| arguments.add_word(&format!("p{n}"), "1").unwrap());
            let cost = allocation_counter::measure(|| {
                let signature = Signature::of(&schema);
                assert!(signature.parameters.iter().all(|it| it.usage().len() < 200));
                assert_eq!(arguments.typed("the tool", &signature).unwrap().len(), size);
            });
            cost.bytes_total
        });
        assert!(large < 15 * small, "kind {kind}: {small} and {large} bytes");
    }
}

#[test]
fn a_shared_list_of_choices_holds_for_every_property() {
    let schema = sharing(100, [json!({"enum": Value::from_iter(0..500)})]);
    assert_eq!(sent(&schema, &[("p99", "499")]).unwrap(), r#"{"p99":499}"#);
    assert!(sent(&schema, &[("p99", "500")]).unwrap_err().contains("10, 11 and 489 more"));
}
