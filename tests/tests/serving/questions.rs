//! Handlers that ask.

use std::sync::mpsc::channel;

use mcp_sansio_client::{Offer, Request};
use mcp_sansio_server::model::{
    CreateMessageRequest, CreateMessageResult, ElicitRequest, ElicitResult, ListRootsResult, Root,
    SamplingMessage, TaskOutcome, TaskSupport, Tool,
};
use mcp_sansio_server::{Context, Halt, Value, Version, json};
use mcp_sansio_tests::Adapter;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::stage::{ERAS, builder, everywhere, in_memory, next, service};

#[derive(Deserialize, JsonSchema)]
struct Form {
    name: String,
}

#[test]
fn questions_that_are_put_together_take_one_round_and_state_lasts() {
    let interview = |context: Context| -> Result<String, Halt> {
        let turn = context.state().map_or(Ok(0), |it| it.decode::<u8>())? + 1;
        context.set_state(&turn)?;
        let (form, roots) = (context.elicit::<Form>("name", "Who?"), context.roots("roots"));
        let (Form { name }, roots) = (form?, roots?);
        let poem =
            context.sample("poem", &CreateMessageRequest::new([SamplingMessage::user(name)], 9))?;
        Ok(format!("{} in {} on turn {turn}", poem.content.text(), roots[0].uri))
    };
    let make = || {
        let service = service();
        service.tool("interview", "", interview).unwrap();
        service
    };
    everywhere(make, |_, builder| {
        let client = builder
            .on_elicitation(|_, _| Ok(ElicitResult::accept(json!({"name": "Ann"}))))
            .on_roots(|_| Ok(ListRootsResult::new([Root::new("file:///home")])))
            .on_sampling(|it, _| {
                Ok(CreateMessageResult::new("m", format!("O {}", it.messages[0].content.text())))
            })
            .build()
            .unwrap();
        let result = client.call_tool("interview", json!({})).unwrap();
        assert_eq!(result.text(), "O Ann in file:///home on turn 3");
    });
}

#[test]
fn a_refusal_or_a_misfit_is_not_taken_for_an_answer() {
    let service = service();
    let must = |context: Context| context.elicit::<Form>("who", "Who?").map(|it| it.name);
    let may = |context: Context| context.try_elicit::<Form>("who", "Who?").map(|it| it.is_some());
    service.tool("must", "", must).unwrap();
    service.tool("may", "", may).unwrap();
    let refused = "the user did not agree to answer the question \"who\"";
    let misfit = "the answer to \"who\" doesn't fit: missing field `name`";
    for era in ERAS {
        for (answer, texts) in [
            (ElicitResult::decline(), [refused, "false"]),
            (ElicitResult::cancel(), [refused, "false"]),
            (ElicitResult::accept(json!({})), [misfit, misfit]),
        ] {
            let builder = builder(in_memory(Adapter::Blocking, &service), era);
            let client = builder.on_elicitation(move |_, _| Ok(answer.clone())).build().unwrap();
            assert_eq!(
                ["must", "may"].map(|it| client
                    .call_tool(it, json!({}))
                    .unwrap()
                    .text()
                    .into_owned()),
                texts
            );
        }
    }
}

#[test]
fn a_form_has_only_the_shapes_that_clients_take() {
    #[derive(Deserialize, JsonSchema)]
    enum Size {
        /// For one
        Small,
        Large,
    }
    #[derive(Deserialize, JsonSchema)]
    enum Side {
        Left,
    }
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Wishes {
        age: Option<u8>,
        size: Option<Size>,
        sizes: Vec<Size>,
        side: Option<Side>,
    }
    let (service, (sender, forms)) = (service(), channel());
    service
        .tool("ask", "", |context: Context| context.elicit::<Wishes>("it", "?").map(drop))
        .unwrap();
    let client = builder(in_memory(Adapter::Blocking, &service), Version::V2026_07_28)
        .on_elicitation(move |request, _| {
            sender.send(request.requested_schema.unwrap().decode::<Value>()?)?;
            Ok(ElicitResult::accept(json!({"sizes": ["Small"]})))
        })
        .build()
        .unwrap();
    assert!(!client.call_tool("ask", json!({})).unwrap().is_error);
    let choices =
        json!([{"const": "Large", "title": "Large"}, {"const": "Small", "title": "For one"}]);
    let properties = json!({
        "age": {"type": "integer", "minimum": 0, "maximum": 255},
        "size": {"type": "string", "oneOf": choices},
        "sizes": {"type": "array", "items": {"anyOf": choices}},
        "side": {"type": "string", "enum": ["Left"]},
    });
    assert_eq!(
        next(&forms),
        json!({"type": "object", "properties": properties, "required": ["sizes"]})
    );
}

#[test]
fn a_type_that_is_no_form_is_not_sent() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code)]
    struct Nested {
        inner: Form,
    }
    let service = service();
    service.tool("bare", "", |it: Context| it.elicit::<bool>("it", "?")).unwrap();
    service.tool("nested", "", |it: Context| it.elicit::<Nested>("it", "?").map(drop)).unwrap();
    service.tool("consent", "", |it: Context| it.elicit("it", "?").map(|()| "agreed")).unwrap();
    let client = builder(in_memory(Adapter::Blocking, &service), Version::V2026_07_28)
        .on_elicitation(|_, _| Ok(ElicitResult::accept(json!({}))))
        .build()
        .unwrap();
    for (name, part) in
        [("bare", "in a struct"), ("nested", "`inner` is no"), ("consent", "agreed")]
    {
        let result = client.call_tool(name, json!({})).unwrap();
        assert!(result.text().contains(part), "{result:?}");
    }
}

#[test]
fn a_visit_is_asked_for_only_of_a_client_that_can_make_it() {
    let service = service();
    let visit = ElicitRequest::visit("Sign in", "https://example.com/in");
    let ask =
        move |context: Context| context.elicit_with("in", &visit).map(|it| it.action.to_string());
    service.tool("sign-in", "", ask).unwrap();
    for era in ERAS {
        let builder = || builder(in_memory(Adapter::Blocking, &service), era);
        let unable = builder().build().unwrap().call_tool("sign-in", json!({})).unwrap_err();
        assert_eq!(unable.rpc().unwrap().code(), -32021);
        let able = builder().configure(|it| it.offer(Offer::UrlElicitation)).on_elicitation(
            |request, _| {
                assert_eq!(request.url.as_deref(), Some("https://example.com/in"));
                Ok(ElicitResult::accept_url())
            },
        );
        assert_eq!(able.build().unwrap().call_tool("sign-in", json!({})).unwrap().text(), "accept");
    }
}

#[test]
fn a_tool_is_a_task_from_its_start_or_once_it_has_its_answers() {
    let (service, (sender, asked)) = (service(), channel());
    let tool = |name| Tool::new(name, json!({"type": "object"}));
    let ask = |context: Context| {
        let Form { name } = context.elicit("name", "Who?")?;
        Ok::<_, Halt>(format!("{name} {}", context.detach()))
    };
    service.tool_with(tool("early").with_task_support(TaskSupport::Optional), ask).unwrap();
    service.late_task(tool("late"), ask).unwrap();
    let client = builder(in_memory(Adapter::Blocking, &service), Version::V2026_07_28)
        .on_elicitation(move |_, _| {
            sender.send(())?;
            Ok(ElicitResult::accept(json!({"name": "Ann"})))
        })
        .build()
        .unwrap();
    for (name, asked_first) in [("late", 1), ("early", 0)] {
        let outcome = client.send(Request::call_tool(name, json!({})).detach()).unwrap();
        let TaskOutcome::Task(task) = outcome else { panic!("{outcome:?}") };
        assert_eq!(asked.try_iter().count(), asked_first);
        assert_eq!(client.send(Request::await_task(task.task_id)).unwrap().text(), "Ann true");
    }
}
