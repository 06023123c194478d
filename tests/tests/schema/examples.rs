//! Every example of 2026-07-28 decodes into its type, and encodes to equal JSON.

use std::path::{Path, PathBuf};

use mcp_sansio::model::*;
use mcp_sansio::{Json, Request, Version};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{exchanges, read_json, schema_folder};

#[test]
#[ignore = "needs ../shared"]
fn every_example_survives() {
    let mut count = 0;
    for folder in entries(&schema_folder(Version::V2026_07_28).join("examples")) {
        for file in entries(&folder) {
            println!("{}", file.display());
            check(folder.file_name().unwrap().to_str().unwrap(), read_json(&file));
            count += 1;
        }
    }
    assert!(count >= 129, "only {count} examples were found");
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn check(folder: &str, example: Value) {
    let example = &example;
    match folder {
        "CallToolResult" => same::<CallToolResult>(example),
        "ClientCapabilities" => same::<ClientCapabilities>(example),
        "CompleteResult" => same::<CompleteResult>(example),
        "CreateMessageRequestParams" => same::<CreateMessageRequest>(example),
        "CreateMessageResult" => same::<CreateMessageResult>(example),
        "DiscoverResult" => same::<ServerInfo>(example),
        "ElicitRequestFormParams" | "ElicitRequestURLParams" => same::<ElicitRequest>(example),
        "ElicitResult" => same::<ElicitResult>(example),
        "GetPromptResult" => same::<GetPromptResult>(example),
        "ListPromptsResult" => same::<ListPromptsResult>(example),
        "ListResourceTemplatesResult" => same::<ListResourceTemplatesResult>(example),
        "ListResourcesResult" => same::<ListResourcesResult>(example),
        "ListRootsResult" => same::<ListRootsResult>(example),
        "ListToolsResult" => same::<ListToolsResult>(example),
        "LoggingMessageNotificationParams" => same::<LogMessage>(example),
        "ModelPreferences" => same::<ModelPreferences>(example),
        "ProgressNotificationParams" => same::<Progress>(example),
        "ReadResourceResult" => same::<ReadResourceResult>(example),
        "Resource" => same::<Resource>(example),
        "BlobResourceContents" | "TextResourceContents" => same::<ResourceContents>(example),
        "Root" => same::<Root>(example),
        "SamplingMessage" => same::<SamplingMessage>(example),
        "ServerCapabilities" => same::<ServerCapabilities>(example),
        "Tool" => same::<Tool>(example),
        "AudioContent" | "EmbeddedResource" | "ImageContent" | "ResourceLink" | "TextContent"
        | "ToolResultContent" | "ToolUseContent" => {
            same::<CallToolResult>(&json!({"content": [example]}));
        }
        // A form's fields stay raw, inside the request.
        "BooleanSchema"
        | "NumberSchema"
        | "StringSchema"
        | "TitledMultiSelectEnumSchema"
        | "TitledSingleSelectEnumSchema"
        | "UntitledMultiSelectEnumSchema"
        | "UntitledSingleSelectEnumSchema" => {
            let form = json!({"type": "object", "properties": {"field": example}});
            same::<ElicitRequest>(&json!({"message": "", "requestedSchema": form}));
        }
        _ => check_through_session(folder, example),
    }
}

/// For the messages, and parts of them, that only the session reads or writes.
fn check_through_session(folder: &str, example: &Value) {
    use exchanges::*;
    let with_params = |method: &str| json!({"method": method, "params": example});
    match folder {
        "CallToolRequest"
        | "CompleteRequest"
        | "DiscoverRequest"
        | "GetPromptRequest"
        | "ListPromptsRequest"
        | "ListResourceTemplatesRequest"
        | "ListResourcesRequest"
        | "ListToolsRequest"
        | "ReadResourceRequest"
        | "SubscriptionsListenRequest" => request(example),
        "CallToolRequestParams" => request(&with_params("tools/call")),
        "CompleteRequestParams" => request(&with_params("completion/complete")),
        "GetPromptRequestParams" => request(&with_params("prompts/get")),
        "PaginatedRequestParams" => request(&with_params("tools/list")),

        "CallToolResultResponse" => response(Request::call_tool("t", ()), example),
        "CompleteResultResponse" => {
            response(Request::complete(CompleteRequest::prompt("p", "a", "")), example);
        }
        "GetPromptResultResponse" => response(Request::get_prompt("p", ()), example),
        "ListPromptsResultResponse" => response(Request::list_prompts().page(None), example),
        "ListResourceTemplatesResultResponse" => {
            response(Request::list_resource_templates().page(None), example);
        }
        "ListResourcesResultResponse" => response(Request::list_resources().page(None), example),
        "ListToolsResultResponse" => response(Request::list_tools().page(None), example),
        "ReadResourceResultResponse" => response(Request::read_resource("x:a"), example),
        "DiscoverResultResponse" => discovery(&example["result"]),

        "HeaderMismatchError"
        | "MissingRequiredClientCapabilityError"
        | "UnsupportedProtocolVersionError" => error(&example["error"]),
        "InternalError" | "InvalidParamsError" | "MethodNotFoundError" | "ParseError" => {
            error(example);
        }

        "CreateMessageRequest" | "ElicitRequest" | "ListRootsRequest" => {
            input_round(&json!({"resultType": "input_required", "inputRequests": {"q": example}}));
        }
        "InputRequests" => {
            input_round(&json!({"resultType": "input_required", "inputRequests": example}));
        }
        "InputRequiredResult" => input_round(example),
        "InputResponses" => input_responses(example),

        "CancelledNotification" => cancellation(&example["params"]),
        "CancelledNotificationParams" => cancellation(example),
        "LoggingMessageNotification"
        | "ProgressNotification"
        | "PromptListChangedNotification"
        | "ResourceListChangedNotification"
        | "ResourceUpdatedNotification"
        | "ToolListChangedNotification" => notification(example),
        "ResourceUpdatedNotificationParams" => {
            notification(&with_params("notifications/resources/updated"));
        }
        "SubscriptionsAcknowledgedNotification" => acknowledgement(example),
        "SubscriptionsListenResult" => end_of_listening(example),
        "SubscriptionsListenResultResponse" => end_of_listening(&example["result"]),
        _ => panic!("no check accounts for the examples of {folder}"),
    }
}

fn same<T: FromResult + Serialize + std::fmt::Debug>(example: &Value) {
    assert_eq!(rewritten::<T>(&Json::encode(example).unwrap()), *example);
}

/// Decodes and encodes `json`. Unknown members survive too, so none may be taken for one.
pub(crate) fn rewritten<T: FromResult + Serialize + std::fmt::Debug>(json: &Json) -> Value {
    let typed = T::from_result(json, &mut |repair| panic!("{repair}")).unwrap();
    let shown = format!("{typed:?}");
    assert!(!shown.contains("extra: {\"") && !shown.contains("Other("), "not understood: {shown}");
    serde_json::to_value(typed).unwrap()
}
