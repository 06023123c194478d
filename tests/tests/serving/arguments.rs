//! Arguments as models and hosts really write them.

use std::collections::BTreeMap;

use mcp_sansio_server::model::{Prompt, ResourceTemplate, Tool};
use mcp_sansio_server::{Json, Value, json};
use serde::{Deserialize, Serialize};

use crate::stage::{connect, service};

#[derive(Deserialize, Serialize)]
struct Link {
    from: String,
    to: String,
}

#[derive(Deserialize, Serialize)]
struct Count(u64);

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Field {
    Count(Option<Count>),
    Offsets(Vec<i8>),
    Ratio(f64),
    Links(BTreeMap<u8, Link>),
    Span { start: u8, end: u8 },
    Pair(u8, bool),
    Raw(Json),
    Any(Value),
    Inner(Box<Field>),
}

fn echo(arguments: Value) -> Result<Value, String> {
    let service = service();
    let tool = Tool::new("echo", json!({"type": "object"}));
    service.tool_with(tool, |field: Field| serde_json::to_string(&field)).unwrap();
    let result = connect(&service).call_tool("echo", arguments).unwrap();
    match result.text().strip_prefix("the arguments don't fit: ") {
        Some(flaw) => Err(flaw.into()),
        None => Ok(serde_json::from_str(&result.text()).unwrap()),
    }
}

#[test]
fn a_whole_number_is_an_integer_however_it_is_written() {
    for (given, taken) in [
        (json!({"count": 5.0}), json!({"count": 5})),
        (json!({"offsets": [-3.0, -0.0]}), json!({"offsets": [-3, 0]})),
        (json!({"span": {"start": 1.0, "end": 2}}), json!({"span": {"start": 1, "end": 2}})),
        (json!({"pair": [1.0, true]}), json!({"pair": [1, true]})),
    ] {
        assert_eq!(echo(given), Ok(taken));
    }
}

#[test]
fn what_fits_arrives_unchanged() {
    for given in [
        json!({"count": u64::MAX}),
        json!({"count": null}),
        json!({"ratio": 2.0}),
        json!({"links": {"1": {"from": "a", "to": "b"}}}),
        json!({"raw": {"a": [1.0, "2"]}}),
        json!({"any": [1.0, "2", null]}),
    ] {
        assert_eq!(echo(given.clone()), Ok(given));
    }
}

#[test]
fn a_misfit_is_told_in_the_words_of_the_schema() {
    for (given, ending) in [
        (json!({"count": "5"}), r#"count: invalid type: string "5", expected an integer"#),
        (json!({"count": 5.5}), "`5.5`, expected an integer"),
        (json!({"count": 9_007_199_254_740_992.0}), "expected an integer"),
        (json!({"count": -1.0}), "integer `-1`, expected u64"),
        (json!({"ratio": null}), "ratio: invalid type: null, expected a number"),
        (json!({"offsets": 1}), "expected an array"),
        (json!({"links": {"1": "a"}}), "expected an object"),
        (json!({"links": {"1": ["b", "a"]}}), "invalid type: array, expected an object"),
        (json!({"span": [2, 1]}), "span: invalid type: array, expected an object"),
        (json!({"inner": 1}), "inner: invalid type, expected one of the schema's choices"),
    ] {
        let flaw = echo(given).unwrap_err();
        assert!(flaw.ends_with(ending), "{flaw}");
    }
}

#[test]
fn the_strings_of_a_prompt_or_a_template_are_parsed() {
    #[derive(Deserialize)]
    struct Page {
        id: i32,
        name: String,
        zoom: Option<f64>,
        raw: Option<bool>,
    }
    let show = |Page { id, name, zoom, raw }| format!("{id} {name} {zoom:?} {raw:?}");
    let service = service();
    service.prompt(Prompt::new("page"), show).unwrap();
    service.template(ResourceTemplate::new("app://{id}/{name}{?zoom,raw}", "page"), show).unwrap();
    let client = connect(&service);
    let prompt = client.get_prompt("page", json!({"id": "-7", "name": "007"})).unwrap();
    assert_eq!(prompt.messages[0].content.as_text(), Some("-7 007 None None"));
    let page = client.read_resource("app://7/true?zoom=1.5&raw=false").unwrap().contents.remove(0);
    assert_eq!(page.text.as_deref(), Some("7 true Some(1.5) Some(false)"));
    for (uri, field) in
        [("app://x/a", "id: "), ("app://7/a?zoom=NaN", "zoom: "), ("app://7/a?raw=1", "raw: ")]
    {
        let error = client.read_resource(uri).unwrap_err();
        assert!(error.message().contains(field), "{error}");
    }
}
