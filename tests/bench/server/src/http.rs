//! Streamable HTTP on loopback, with connections kept alive and each response in one write.

use std::io::{self, Write};
use std::sync::Arc;
use std::{process, thread};

use bench_harness::{Job, Outcome, Transport};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::replies::{Replies, Reply};

/// Prints the address, then serves until its input closes.
pub(crate) fn serve(job: Job, replies: Replies) -> Outcome {
    thread::spawn(|| {
        let drained = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(i32::from(drained.is_err()))
    });
    let replies = Arc::new(replies);
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        println!("{}", listener.local_addr()?);
        loop {
            let (socket, _) = listener.accept().await?;
            tokio::spawn(converse(socket, job.transport, replies.clone()));
        }
    })
}

async fn converse(mut socket: TcpStream, transport: Transport, replies: Arc<Replies>) -> Outcome {
    socket.set_nodelay(true)?;
    let (mut input, mut output) = (Vec::with_capacity(2048), Vec::new());
    while socket.read_buf(&mut input).await? > 0 {
        let Some((method, body)) = whole_request(&input)? else { continue };
        match method {
            "POST" => match replies.to(body)? {
                Some(reply) => respond(&reply, transport, &mut output)?,
                None => respond_empty("202 Accepted", &mut output)?,
            },
            _ => respond_empty("405 Method Not Allowed", &mut output)?,
        }
        socket.write_all(&output).await?;
        input.clear();
        output.clear();
    }
    Ok(())
}

/// The method and the body, once all of the request has come.
fn whole_request(input: &[u8]) -> Outcome<Option<(&str, &[u8])>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(head) = request.parse(input)? else { return Ok(None) };
    let length = request.headers.iter().find(|h| h.name.eq_ignore_ascii_case("content-length"));
    let length: usize = str::from_utf8(length.map_or(b"0", |header| header.value))?.parse()?;
    Ok(request.method.zip(input.get(head..head + length)))
}

fn respond_empty(status: &str, output: &mut Vec<u8>) -> io::Result<()> {
    write!(output, "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n")
}

fn respond(reply: &Reply<'_>, transport: Transport, output: &mut Vec<u8>) -> io::Result<()> {
    const EVENT: &str = "event: message\ndata: ";
    write!(output, "HTTP/1.1 200 OK\r\n")?;
    if reply.opens_session {
        write!(output, "mcp-session-id: 5f0c2a9e7b1d4c38a6e3d90b4f72c815\r\n")?;
    }
    if transport == Transport::Sse {
        write!(output, "content-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")?;
        write!(output, "{:x}\r\n{EVENT}", EVENT.len() + reply.len() + "\n\n".len())?;
        reply.append_to(output);
        write!(output, "\n\n\r\n0\r\n\r\n")
    } else {
        write!(output, "content-type: application/json\r\n")?;
        write!(output, "content-length: {}\r\n\r\n", reply.len())?;
        reply.append_to(output);
        Ok(())
    }
}
