//! `gauntlet-driver (tokio | smol | blocking | async-std | reqwest) [messages]`: the gauntlet's shim
//! over the public API.
//!
//! It reads operations as JSON lines and prints their outcomes. It has no retries, reconnections or
//! timeouts of its own, and waits for each call in the way that a user of the adapter would.
//!
//! With `messages`, it launches a stdio server itself, and the client gets only a queue of whole
//! messages each way.

use std::collections::HashMap;
use std::future::ready;
use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::time::Duration;
use std::{env, io, thread};

use futures_channel::mpsc::{self, Receiver, SendError};
use futures_util::{Sink, SinkExt};
use mcp_sansio_client::io::ProcessGroup;
use mcp_sansio_client::{
    Call, Canceller, Client, Config, Delivery, Error, Event, HttpTransport, Interest, Request,
    Server, Value, json,
};
use mcp_sansio_tests::{Adapter, on_async_std, reqwest_builder};
use mcp_sansio_tokio::Reqwest;
use serde::Serialize;

type Failure = Box<dyn std::error::Error>;

/// How many messages wait in each of the queues of `messages`.
const QUEUE_LENGTH: usize = 16;

fn main() -> Result<(), Failure> {
    const USAGE: &str = "usage: gauntlet-driver ADAPTER [messages]";
    let adapter = env::args().nth(1).ok_or(USAGE)?;
    let mut lines = io::stdin().lines();
    let settings: Value = serde_json::from_str(&lines.next().ok_or("no configure line")??)?;
    let mut server = match env::args().nth(2).as_deref() {
        None => server(&settings)?,
        Some("messages") => {
            let (program, arguments) = command(&settings)?;
            let open = move || Ok(behind_queues(&program, &arguments)?);
            adapter.parse::<Adapter>()?.over_messages(open)
        }
        Some(_) => return Err(USAGE.into()),
    };
    if adapter == "reqwest" && server.as_url().is_some() {
        server = server.http_client(Reqwest::new(reqwest_builder())?);
    }
    let (builder, executor) = match adapter.as_str() {
        "tokio" | "reqwest" => {
            let mut runtime = tokio::runtime::Builder::new_multi_thread();
            let runtime = runtime.worker_threads(2).enable_all().build()?;
            (Adapter::Tokio.builder(server), Executor::Tokio(runtime))
        }
        "smol" => (Adapter::Smol.builder(server), Executor::Smol),
        "async-std" => (on_async_std::builder(server).blocking(), Executor::AsyncStd),
        other => (other.parse::<Adapter>()?.builder(server), Executor::Threads),
    };
    let client = builder.configure(|config| configure(config, &settings)).build()?;

    let watch = client.watch();
    thread::spawn(move || {
        for event in watch {
            match event {
                Event::Notification(note) => notify(note.method(), note.params()),
                other => eprintln!("{other:?}"),
            }
        }
    });

    // A call belongs to the runtime from which it is made.
    let handle = if let Executor::Tokio(it) = &executor { Some(it.handle().clone()) } else { None };
    let _inside = handle.as_ref().map(|handle| handle.enter());
    let mut shim = Shim { client: client.asynchronous(), executor, cancellers: HashMap::new() };
    for line in lines {
        shim.begin(&serde_json::from_str(&line?)?)?;
    }
    client.close();
    Ok(())
}

fn server(settings: &Value) -> Result<Server, Failure> {
    let Some(url) = settings["url"].as_str() else {
        let (program, arguments) = command(settings)?;
        return Ok(Server::command(program).args(arguments));
    };
    let mut server = Server::url(url);
    for (name, value) in settings["headers"].as_object().into_iter().flatten() {
        server = server.header(name, value.as_str().ok_or("a header's value is not a string")?);
    }
    Ok(if settings["transport"] == "sse" { server.transport(HttpTransport::Sse) } else { server })
}

fn command(settings: &Value) -> Result<(String, Vec<String>), Failure> {
    let command: Vec<String> = serde_json::from_value(settings["command"].clone())?;
    let (program, arguments) = command.split_first().ok_or("the command is empty")?;
    Ok((program.clone(), arguments.to_vec()))
}

type Incoming = Receiver<io::Result<Vec<u8>>>;

/// Launches a server, each of whose lines is a message. It lives until the client drops the sink.
fn behind_queues(
    program: &str,
    arguments: &[String],
) -> io::Result<(Incoming, impl Sink<String, Error = SendError> + use<>)> {
    let mut command = Command::new(program);
    command.args(arguments);
    let (group, mut stdin, stdout, _) = ProcessGroup::spawn(command)?;
    let (to_server, requests) = mpsc::channel::<String>(QUEUE_LENGTH);
    let (mut replies, from_server) = mpsc::channel(QUEUE_LENGTH);
    thread::spawn(move || {
        smol::stream::block_on(requests).try_for_each(|it| stdin.write_all((it + "\n").as_bytes()))
    });
    thread::spawn(move || {
        BufReader::new(stdout).split(b'\n').try_for_each(|line| smol::block_on(replies.send(line)))
    });
    let to_server = to_server.with(move |message| {
        let _held = &group;
        ready(Ok(message))
    });
    Ok((from_server, to_server))
}

fn configure(mut config: Config, settings: &Value) -> Config {
    if let Some(limit) = settings["connect_timeout_ms"].as_u64() {
        config = config.connect_timeout(Duration::from_millis(limit));
    }
    if let Some(limit) = settings.get("request_timeout_ms") {
        let limit = limit.as_u64().map(Duration::from_millis);
        config = config.idle_timeout(limit).total_timeout(limit);
    }
    if let Some(limit) = settings["max_reconnects"].as_u64() {
        config = config.max_reconnects(limit as usize);
    }
    if let Some(limit) = settings["max_message_bytes"].as_u64() {
        config = config.max_message_bytes(limit as usize);
    }
    config
}

enum Executor {
    Tokio(tokio::runtime::Runtime),
    Smol,
    AsyncStd,
    Threads,
}

struct Shim {
    client: Client,
    executor: Executor,
    cancellers: HashMap<Value, Canceller>,
}

impl Shim {
    fn begin(&mut self, op: &Value) -> Result<(), Failure> {
        let id = op["id"].clone();
        match op["op"].as_str().unwrap_or_default() {
            "connect" => self.follow(id, self.client.connect(), report),
            "list_tools" => self.follow(id, self.client.list_tools(), report),
            "call" => {
                let tool = op["tool"].as_str().ok_or("the call names no tool")?;
                let mut call = self.client.send(Request::call_tool(tool, &op["arguments"]));
                if op["progress"] == true {
                    call = call.on_progress(|progress| notify("notifications/progress", progress));
                }
                self.follow(id, call, report);
            }
            "listen" => {
                self.follow(id, self.client.subscribe(Interest::new().tools()), |id, outcome| {
                    // It stays open, and the watch prints the notifications that it brings.
                    report(id, outcome.map(std::mem::forget));
                });
            }
            "cancel" => {
                self.cancellers.get(&op["target"]).ok_or("no such target")?.cancel();
                report(id, Ok(()));
            }
            "close" => {
                let closing = self.client.close();
                thread::spawn(move || {
                    closing.wait();
                    report(id, Ok(()));
                });
            }
            unknown => return Err(format!("unknown op {unknown:?}").into()),
        }
        Ok(())
    }

    fn follow<T: Send + 'static>(
        &mut self,
        id: Value,
        call: Call<T>,
        then: fn(Value, Result<T, Error>),
    ) {
        self.cancellers.insert(id.clone(), call.canceller());
        match &self.executor {
            Executor::Tokio(runtime) => drop(runtime.spawn(async move { then(id, call.await) })),
            Executor::Smol => smol::spawn(async move { then(id, call.await) }).detach(),
            Executor::AsyncStd => drop(async_std::task::spawn(async move { then(id, call.await) })),
            Executor::Threads => drop(thread::spawn(move || then(id, call.wait()))),
        }
    }
}

fn report(id: Value, outcome: Result<impl Serialize, Error>) {
    let line = match outcome {
        // As text, since a `Value` can't hold every number that JSON can.
        Ok(result) => match serde_json::to_string(&result) {
            Ok(result) => {
                return println!(
                    r#"{{"id": {id}, "ok": true, "result": {}}}"#,
                    result.replace(['\r', '\n'], " ")
                );
            }
            Err(cause) => json!({"id": id, "ok": false, "error": cause.to_string()}),
        },
        Err(error) => {
            let delivery = match error.delivery() {
                Delivery::NotRun => "not_executed",
                Delivery::Answered => "answered",
                _ => "unknown",
            };
            json!({"id": id, "ok": false, "error": error.to_string(), "delivery": delivery})
        }
    };
    println!("{line}");
}

fn notify(method: &str, params: impl Serialize) {
    let params = serde_json::to_value(params).unwrap_or_default();
    println!("{}", json!({"event": "notification", "method": method, "params": params}));
}
