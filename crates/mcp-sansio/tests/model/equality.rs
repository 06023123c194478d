//! Raw JSON compares as a value, not as a text.

use std::hash::{BuildHasher, RandomState};

use mcp_sansio::Json;
use proptest::prelude::*;
use serde_json::Value;

use crate::json;
use crate::properties::{lookalike, seeded};

#[track_caller]
fn assert_same(a: &Json, b: &Json) {
    let state = RandomState::new();
    assert!(a == b, "{a:.80} and {b:.80}");
    assert_eq!(state.hash_one(a), state.hash_one(b));
}

#[test]
fn each_row_is_one_value_and_no_other() {
    let rows: &[&[&str]] = &[
        &[r#"{"a":1,"b":[{"c":2,"d":{}}]}"#, r#"{ "b": [{"d": {}, "c": 2}], "\u0061": 1 }"#],
        &[r#"{"a":2}"#, r#"{"a":1,"a":2}"#],
        &[r#"{"a":1}"#],
        &[r#"["a",1]"#],
        &[r#""é/😀""#, r#""\u00e9\/\ud83d\ude00""#],
        &[r#""\ud83d""#],
        &[r#""\ud83e""#],
        &["100", "1e2", "100.0", "1E+2"],
        &[r#""100""#],
        &["0", "-0", "0.0"],
        &["0.1", "0.10000000000000000000001"],
        &["18446744073709551615"],
        &["18446744073709551614"],
        &["-9223372036854775807"],
        &["123456789012345678901234567890", "1.2345678901234568e29"],
        &["1e400", "1E+400"],
        &["2e400"],
        &["[[1],2]"],
        &["[[1,2]]"],
        &["[2,[1]]"],
        &["[]"],
        &["{}"],
        &["null"],
        &[r#""null""#],
        &["false"],
    ];
    for (at, row) in rows.iter().enumerate() {
        for text in *row {
            assert_same(&json(text), &json(row[0]));
            rows[..at].iter().for_each(|other| assert_ne!(json(text), json(other[0])));
        }
    }
}

/// Recursion would overflow here, and passing each level's content again would take minutes.
#[test]
fn any_depth_and_width_is_compared() {
    const COUNT: usize = 100_000;
    let deep =
        |open: &str, leaf, close: &str| json(&(open.repeat(COUNT) + leaf + &close.repeat(COUNT)));
    let first = deep(r#"{"a":0,"b":["#, "1", "]}");
    assert_same(&first, &deep(r#"{"b":["#, "1", r#"],"a":0}"#));
    assert!(first != deep(r#"{"a":0,"b":["#, "2", "]}"));

    let mut members: Vec<_> = (0..COUNT).map(|it| format!(r#""{it}":{it}"#)).collect();
    let first = json(&format!("{{{}}}", members.join(",")));
    members.reverse();
    assert_same(&first, &json(&format!("{{{}}}", members.join(","))));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn it_agrees_with_value(a in lookalike(), b in lookalike()) {
        assert_same(&json(&a.to_string()), &json(&format!("{a:#}")));
        prop_assert_eq!(json(&a.to_string()) == json(&format!("{b:#}")), a == b);
    }

    #[test]
    fn a_number_is_the_same_after_a_trip_through_value(
        text in "-?[1-9][0-9]{0,24}(\\.[0-9]{1,24})?([eE][-+]?[0-9]{1,2})?",
    ) {
        let value: Value = serde_json::to_value(json(&text)).unwrap();
        assert_same(&json(&text), &serde_json::from_value(value).unwrap());
    }
}
