//! A reply that can mean only one thing is read as that, and the repair is reported.

use std::fmt::Debug;

use mcp_sansio::model::*;
use mcp_sansio::{Delivery, ErrorKind};

use crate::{clean, decode, try_decode};

/// `odd` means what `proper` does, and `report` is all that is said of it.
#[track_caller]
fn same<T: FromResult + PartialEq + Debug>(odd: &str, proper: &str, report: &str) {
    assert_eq!(decode::<T>(odd), (clean(proper), vec![report.to_owned()]));
}

#[track_caller]
fn refused<T: FromResult + Debug>(text: &str, cause: &str) {
    let error = try_decode::<T>(text).0.unwrap_err();
    assert_eq!((error.kind(), error.delivery()), (ErrorKind::InvalidReply, Delivery::Answered));
    assert!(error.to_string().ends_with(cause), "{error}");
}

fn names(listing: &ListToolsResult) -> Vec<&str> {
    listing.tools.iter().map(|tool| &*tool.name).collect()
}

#[test]
fn null_is_absent() {
    let nulls = r#"{"content":[],"isError":null,"structuredContent":null,"_meta":null}"#;
    assert_eq!(
        serde_json::to_string(&clean::<CallToolResult>(nulls)).unwrap(),
        r#"{"content":[]}"#
    );
}

#[test]
fn null_is_a_structured_result_where_the_revision_allows_it() {
    let text = r#"{"content":[],"structuredContent":null,"resultType":"complete"}"#;
    let result: CallToolResult = clean(text);
    assert_eq!(serde_json::to_string(&result).unwrap(), text);
    assert_eq!(result.structured_content.unwrap().as_bytes(), b"null");
    let absent: CallToolResult = clean(r#"{"content":[],"resultType":"complete"}"#);
    assert_eq!(absent.structured_content, None);
}

/// `odd` means what `proper` does, after this many repairs.
#[track_caller]
fn repaired<T: FromResult + PartialEq + Debug>(odd: &str, proper: &str, count: usize) {
    let (value, reports) = decode::<T>(odd);
    assert_eq!((value, reports.len()), (clean(proper), count), "{reports:?}");
}

#[test]
fn names_in_other_styles() {
    same::<Tool>(
        r#"{"name":"t","input_schema":{"a":1}}"#,
        r#"{"name":"t","inputSchema":{"a":1}}"#,
        "Tool.inputSchema has its key in another spelling: read as inputSchema",
    );
    repaired::<CallToolResult>(
        r#"{"Content":[{"Type":"text","Text":"a"},{"type":"resourceLink","URI":"x:a","name":""}]}"#,
        r#"{"content":[{"type":"text","text":"a"},{"type":"resource_link","uri":"x:a","name":""}]}"#,
        4,
    );
    let (task, _) = decode::<Task>(r#"{"task_id":"a","status":"InputRequired"}"#);
    assert_eq!((&*task.task_id, task.status), ("a", TaskStatus::InputRequired));

    let tool: Tool = clean(r#"{"Name":"b","name":"a","inputSchema":{},"meta":{}}"#);
    assert_eq!((&*tool.name, tool.extra.len()), ("a", 2));
    let (tool, _) = decode::<Tool>(r#"{"name":"a","inputSchema":{},"Title":{}}"#);
    assert_eq!(Vec::from_iter(tool.extra.keys()), ["Title"]);
}

#[test]
fn a_tools_failure_is_never_lost() {
    for members in [
        r#""is_error":true"#,
        r#""IsError":"True""#,
        r#""isError":[true]"#,
        r#""isError":false,"is_error":1"#,
        r#""is-error":true,"is_error":false,"isError":null"#,
        r#""isError":true,"isError":false"#,
    ] {
        for rest in [r#""content":[]"#, r#""message":"no""#] {
            assert!(
                decode::<CallToolResult>(&format!("{{{members},{rest}}}")).0.is_error,
                "{members}"
            );
        }
    }
    refused::<CallToolResult>(r#"{"content":[],"is_error":"maybe"}"#, "isError is not a boolean");
}

#[test]
fn values_in_a_list_of_one_or_in_a_string() {
    let tool = r#"{"name":"t","inputSchema":{"a":1}}"#;
    same::<Tool>(
        r#"{"name":"t","inputSchema":" {\"a\":1}"}"#,
        tool,
        "Tool.inputSchema is a string: read as the JSON in it",
    );
    repaired::<Tool>(r#"[{"name":["t"],"inputSchema":[{"a":1}]}]"#, tool, 3);
    let listing = format!(r#"{{"tools":[{tool}]}}"#);
    repaired::<ListToolsResult>(&serde_json::to_string(&listing).unwrap(), &listing, 1);
    let quoted = serde_json::json!({"tools": format!("[{tool}]")});
    repaired::<ListToolsResult>(&quoted.to_string(), &listing, 1);
    repaired::<ServerCapabilities>(
        r#"{"tools":true,"logging":true}"#,
        r#"{"tools":{},"logging":{}}"#,
        2,
    );
    assert_eq!(decode::<ServerCapabilities>(r#"{"tools":false}"#).0.tools, None);
}

#[test]
fn text_of_any_type_is_text() {
    for (block, text) in [
        (r#"{"type":["text"],"text":["a"]}"#, "a"),
        (r#"{"type":"text","text":{"a":1.10}}"#, r#"{"a":1.10}"#),
        (r#"{"type":"text","text":false}"#, "false"),
        (r#"{"type":"text","text":[]}"#, "[]"),
        (r#"{"type":"text","text":[1]}"#, "[1]"),
        (r#"{"type":"text"}"#, ""),
        (r#""[1]""#, "[1]"),
    ] {
        let (result, reports) = decode::<CallToolResult>(&format!(r#"{{"content":[{block}]}}"#));
        assert_eq!((result.content[0].as_text(), reports.len()), (Some(text), 1), "{block}");
    }
    assert_eq!(decode::<ResourceContents>(r#"{"text":{"a":1}}"#).0.text.unwrap(), r#"{"a":1}"#);
}

#[test]
fn empty_lists_and_objects_stand_for_each_other() {
    same::<ServerCapabilities>(
        r#"{"tools":[ ]}"#,
        r#"{"tools":{}}"#,
        "ServerCapabilities.tools is an empty list: read as an empty object",
    );
    same::<Tool>(
        r#"{"name":"t","inputSchema":[]}"#,
        r#"{"name":"t","inputSchema":{}}"#,
        "Tool.inputSchema is an empty list: read as an empty object",
    );
    same::<CallToolResult>(
        r#"{"content":{}}"#,
        r#"{"content":[]}"#,
        "CallToolResult.content is an object: read as a list of its values",
    );
    for nothing in ["false", r#""""#] {
        same::<ListToolsResult>(
            &format!(r#"{{"tools":{nothing}}}"#),
            r#"{"tools":[]}"#,
            "ListToolsResult.tools is not a list: read as an empty one",
        );
    }
    let result: CallToolResult = clean(r#"{"content":[],"structuredContent":[]}"#);
    assert_eq!(result.structured_content.unwrap().as_bytes(), b"[]");
}

#[test]
fn scalars_of_the_wrong_type() {
    for (odd, meaning) in [(r#""true""#, true), (r#""False""#, false), ("1", true), ("0", false)] {
        let (result, reports) =
            decode::<CallToolResult>(&format!(r#"{{"content":[],"isError":{odd}}}"#));
        assert_eq!((result.is_error, reports.len()), (meaning, 1), "{odd}");
    }
    same::<Progress>(
        r#"{"progress":"0.5"}"#,
        r#"{"progress":0.5}"#,
        "Progress.progress is a string: read as the value in it",
    );
    same::<ListToolsResult>(
        r#"{"tools":[],"nextCursor":20,"ttlMs":6e4}"#,
        r#"{"tools":[],"nextCursor":"20","ttlMs":60000}"#,
        "ListToolsResult.nextCursor is a number: read as a string",
    );
    same::<LogMessage>(
        r#"{"level":"ERROR","data":1}"#,
        r#"{"level":"error","data":1}"#,
        "LogMessage.level is in the wrong case: read as error",
    );
}

#[test]
fn lists_in_other_wrappings() {
    let proper = r#"{"roots":[{"uri":"x:a"}]}"#;
    same::<ListRootsResult>(
        r#"{"roots":{"uri":"x:a"}}"#,
        proper,
        "ListRootsResult.roots is not a list: read as a list of one",
    );
    same::<ListRootsResult>(
        r#"{"roots":{"3":{"uri":"x:a"}}}"#,
        proper,
        "ListRootsResult.roots is an object: read as a list of its values",
    );
}

#[test]
fn content_in_other_wrappings() {
    let proper = r#"{"role":"user","content":{"type":"text","text":"hi"}}"#;
    for (content, report) in [
        (r#""hi""#, "a string in place of a block: read as text"),
        (r#"{"text":"hi"}"#, "a block with no type: read as text"),
        (r#"{"text":"hi","type":"TEXT"}"#, "a block whose type is in the wrong case: read as text"),
        (r#"[{"type":"text","text":"hi"}]"#, "a list in place of a block: read as its one item"),
    ] {
        let odd = format!(r#"{{"role":"user","content":{content}}}"#);
        same::<PromptMessage>(&odd, proper, &format!("PromptMessage.content has {report}"));
    }
}

#[test]
fn obvious_defaults() {
    same::<Tool>(
        r#"{"name":"t"}"#,
        r#"{"name":"t","inputSchema":{"type":"object"}}"#,
        r#"Tool.inputSchema is missing: read as {"type":"object"}"#,
    );
    same::<CallToolResult>(
        r#"{"content":null,"structuredContent":1}"#,
        r#"{"content":[],"structuredContent":1}"#,
        "CallToolResult.content is missing: read as []",
    );
    assert_eq!(decode::<CompleteResult>("{}").0, clean(r#"{"completion":{"values":[]}}"#));
    assert_eq!(decode::<CreateMessageResult>(r#"{"content":"a"}"#).0.role, Role::Assistant);
    assert_eq!(decode::<LogMessage>("{}").0, decode(r#"{"level":"info","data":null}"#).0);
    assert_eq!(decode::<Task>(r#"{"taskId":"a"}"#).0.status, TaskStatus::Working);
}

#[test]
fn keys_may_have_escapes() {
    let text = r#"{"c\u006fntent":[{"t\u0079pe":"text","text":"a\/b"}],"_meta":{"a\/b":1}}"#;
    let result: CallToolResult = clean(text);
    assert_eq!(result.text(), "a/b");
    assert!(result.meta.contains_key("a/b"));
}

#[test]
fn a_hopeless_optional_member_is_kept_aside() {
    let text = r#"{"name":"t","inputSchema":{},"annotations":"safe","description":{"en":"d"}}"#;
    let (tool, reports) = decode::<Tool>(text);
    assert_eq!((&tool.description, &tool.annotations), (&None, &None));
    assert_eq!(serde_json::to_string(&tool).unwrap(), text);
    assert_eq!(
        reports,
        [
            "Tool.annotations is not an object: kept annotations among the unknown members",
            "Tool.description is not a string: kept description among the unknown members",
        ]
    );
    for odd in ["-1", "1.5", "1e30", r#""soon""#, "true"] {
        let (listing, _) = decode::<ListToolsResult>(&format!(r#"{{"tools":[],"ttlMs":{odd}}}"#));
        assert_eq!((listing.ttl_ms, listing.extra["ttlMs"].to_string()), (None, odd.into()));
    }
    assert_eq!(decode::<Progress>(r#"{"progress":1,"total":"inf"}"#).0.total, None);
}

#[test]
fn one_bad_item_does_not_cost_the_list() {
    let (listing, reports) = decode(
        r#"{"tools":[{"name":"a","inputSchema":{}}, {"inputSchema":{}}, null, "b", {"name":[1,2]},
            {"name":"z","inputSchema":{}}], "nextCursor":"c"}"#,
    );
    assert_eq!(names(&listing), ["a", "z"]);
    assert_eq!(listing.next_cursor.unwrap(), "c");
    assert_eq!(
        reports,
        [
            "Tool.name is missing: left out item 2 of tools",
            "ListToolsResult.tools has a null item: left out item 3 of tools",
            "ListToolsResult.tools is not an object: left out item 4 of tools",
            "Tool.name is not a string: left out item 5 of tools",
        ]
    );
}

#[test]
fn half_a_surrogate_pair_costs_one_character() {
    for (written, read) in [
        (r"a\ud83d", "a\u{fffd}"),
        (r"\ude00b", "\u{fffd}b"),
        (r"\ud83d\ud83d\ude00", "\u{fffd}😀"),
        (r"\ud83d\u0041\n", "\u{fffd}A\n"),
    ] {
        let text = format!(r#"{{"tools":[{{"name":"{written}","inputSchema":{{}}}}]}}"#);
        let (listing, reports) = decode(&text);
        assert_eq!(names(&listing), [read]);
        assert_eq!(reports, ["Tool.name has half of a surrogate pair: read as U+FFFD"]);
    }
    same::<CallToolResult>(
        r#"{"content":[{"type":"text","text":"a\ud83d"}]}"#,
        r#"{"content":[{"type":"text","text":"a\ufffd"}]}"#,
        "TextContent.text has half of a surrogate pair: read as U+FFFD",
    );
}

#[test]
fn a_tool_result_keeps_blocks_that_make_no_sense() {
    let text = r#"{"content":[{"type":"text","value":"a"},{"type":"image"},{"a":1},7,["a","b"]]}"#;
    let (result, reports) = decode::<CallToolResult>(text);
    assert!(result.content.iter().all(|block| matches!(block, Content::Other(_))));
    assert_eq!(serde_json::to_string(&result).unwrap(), text);
    assert_eq!(reports.iter().filter(|it| it.ends_with("kept the block as it came")).count(), 5);
}

#[test]
fn what_can_mean_nothing_is_refused() {
    for text in ["7", r#""ok""#, "true", "null", r#"[{"content":[]},{"content":[]}]"#, r#""{}""#] {
        refused::<CallToolResult>(text, "CallToolResult is not an object");
        refused::<TaskOutcome>(text, "CallToolResult is not an object");
    }
    refused::<ListToolsResult>(r#"{"tools":"none"}"#, "ListToolsResult.tools is not an object");
    refused::<Task>(r#"{"status":"working"}"#, "Task.taskId is missing");
}

#[test]
fn what_lacks_its_substance_is_no_empty_success() {
    for text in [
        "{}",
        "[]",
        r#"{"toolResult":7}"#,
        r#"{"resultType":"complete","_meta":{}}"#,
        r#"{"isError":false,"output":7}"#,
        r#"{"structuredContent":null,"output":7}"#,
    ] {
        refused::<CallToolResult>(text, "CallToolResult.content is missing");
        refused::<GetPromptResult>(text, "GetPromptResult.messages is missing");
        refused::<ReadResourceResult>(text, "ReadResourceResult.contents is missing");
    }
    refused::<ListToolsResult>(r#"{"items":[{"name":"t"}]}"#, "ListToolsResult.tools is missing");
    refused::<CompleteResult>(r#"{"values":["a"]}"#, "CompleteResult.completion is missing");
    refused::<CallToolResult>(r#"{"content":[],"isError":"yes"}"#, "isError is not a boolean");

    for text in [r#"{"content":null}"#, r#"{"isError":false}"#, r#"{"content":[],"isError":""}"#] {
        let (result, reports) = decode::<CallToolResult>(text);
        assert_eq!((result.content.len(), result.is_error, reports.len()), (0, false, 1), "{text}");
    }
    assert_eq!(decode::<ListToolsResult>("{}").0.tools, []);
}

#[test]
fn a_conversation_or_a_resource_loses_no_part_unseen() {
    let messages = r#"{"messages":[{"role":"user","content":"a"},{"role":"user"}]}"#;
    refused::<GetPromptResult>(messages, "PromptMessage.content is missing");
    refused::<CreateMessageRequest>(messages, "SamplingMessage.content is missing");
    let (read, _) = decode::<ReadResourceResult>(r#"{"contents":[7,{"uri":"x:a","text":"a"}]}"#);
    assert_eq!(Vec::from_iter(read.contents.iter().map(|it| it.bytes().is_ok())), [false, true]);

    let link = r#"{"content":[{"type":"resource_link","uri":"x:a","name":"a","icons":[7]}]}"#;
    assert!(matches!(decode::<CallToolResult>(link).0.content[..], [Content::ResourceLink(_)]));
}

#[test]
fn anything_acknowledges() {
    assert_eq!(decode::<()>("{}").1.len(), 0);
    assert_eq!(decode::<()>(r#""pong""#).1.len(), 1);
}

#[test]
fn reports_are_bounded_and_quote_no_value() {
    let items = vec![r#"{"name":{"key":"hunter2"}}"#; 10_000].join(",");
    let (listing, reports) = decode::<ListToolsResult>(&format!(r#"{{"tools":[{items}]}}"#));
    assert_eq!((listing.tools.len(), reports.len()), (0, 65));
    assert!(reports[64].starts_with("more was skipped"));
    assert!(!reports.concat().contains("hunter2"));
}

#[test]
fn deep_nesting_is_kept_raw() {
    for (open, close) in [
        (r#"{"type":"tool_result","toolUseId":"a","content":["#, "]}"),
        (r#"{"type":"tool_result","toolUseId":"a","Content":["#, "]}"),
        ("[", "]"),
    ] {
        let text = format!(r#"{{"content":[{}{}]}}"#, open.repeat(5000), close.repeat(5000));
        let (result, reports) = decode::<CallToolResult>(&text);
        assert!(reports.concat().contains("nested too deep"), "{reports:?}");
        assert_eq!(result.content.len(), 1);
    }
}

#[test]
fn base64_as_encoders_write_it() {
    let bytes = |members: &str| {
        let contents: ResourceContents = clean(&format!(r#"{{"uri":"x:a",{members}}}"#));
        contents.bytes().map(Vec::from).map_err(|error| error.kind())
    };
    for members in [
        r#""blob":"aGk=""#,
        r#""blob":"aG\r\nk""#,
        r#""blob":"aGk=","text":"""#,
        r#""blob":"data:text/plain;charset=utf-8;base64,aGk=""#,
        r#""blob":"b'aGk='""#,
    ] {
        assert_eq!(bytes(members).unwrap(), b"hi");
    }
    assert_eq!(bytes(r#""text":"hi","blob":"""#).unwrap(), b"hi");
    assert_eq!(bytes(r#""blob":"-_8""#).unwrap(), [0xfb, 0xff]);
    assert_eq!(bytes(r#""blob":"*""#), Err(ErrorKind::InvalidReply));
    assert_eq!(bytes(r#""blob":"data:,aGk""#), Err(ErrorKind::InvalidReply));
    assert_eq!(bytes(r#""blob":null"#), Err(ErrorKind::InvalidReply));
}
