//! One kept connection for each call in flight, with no HTTP library above the header parser.

use std::io::Write;

use bench_harness::{Job, Meter, Outcome, Transport};
use httparse::Status;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::messages::{check_reply, write_request};

const HEAD: &str = "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n\
    accept: application/json, text/event-stream\r\ncontent-length: ";

pub(crate) async fn measure(job: Job, address: &str) -> Outcome {
    let mut sockets = Vec::new();
    for _ in 0..job.in_flight {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        sockets.push(socket);
    }
    let sockets = repeat(job, sockets, job.warm_up).await?;
    let meter = Meter::start(&job)?;
    let _still_open = repeat(job, sockets, job.count).await?;
    meter.report()
}

async fn repeat(job: Job, sockets: Vec<TcpStream>, count: usize) -> Outcome<Vec<TcpStream>> {
    let callers = sockets.into_iter().map(|socket| call(job, socket, count / job.in_flight));
    callers.collect::<JoinSet<_>>().join_all().await.into_iter().collect()
}

async fn call(job: Job, mut socket: TcpStream, count: usize) -> Outcome<TcpStream> {
    let (mut body, mut buffer) = (Vec::new(), Vec::with_capacity(4096));
    for id in 0..count {
        write_request(&job, id, &mut body)?;
        write!(buffer, "{HEAD}{}\r\n\r\n", body.len())?;
        buffer.append(&mut body);
        socket.write_all(&buffer).await?;
        buffer.clear();
        let reply = loop {
            if socket.read_buf(&mut buffer).await? == 0 {
                return Err("the server closed the connection".into());
            }
            if let Some(reply) = whole_reply(job.transport, &buffer)? {
                break reply;
            }
        };
        check_reply(&job, id, reply)?;
        buffer.clear();
    }
    Ok(socket)
}

/// The JSON-RPC message in a response, once all of that has come.
fn whole_reply(transport: Transport, input: &[u8]) -> Outcome<Option<&[u8]>> {
    let mut headers = [httparse::EMPTY_HEADER; 8];
    let mut response = httparse::Response::new(&mut headers);
    let Status::Complete(head) = response.parse(input)? else { return Ok(None) };
    let body = &input[head..];
    if transport == Transport::Sse {
        let event = body.strip_suffix(b"\n\n\r\n0\r\n\r\n");
        return Ok(event.and_then(|event| event.get(memchr::memchr(b'{', event)?..)));
    }
    let length = response.headers.iter().find(|header| header.name == "content-length");
    let length: usize = str::from_utf8(length.ok_or("the body has no length")?.value)?.parse()?;
    Ok(body.get(..length))
}
