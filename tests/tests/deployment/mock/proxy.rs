//! A proxy that takes everything to one port on loopback, whatever host is asked for.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{content_length, header, listen, read_head};

pub(crate) struct Proxy {
    pub(crate) port: u16,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    /// With `authorization`, it refuses requests that don't have that `Proxy-Authorization`.
    pub(crate) fn start(origin: u16, authorization: Option<&'static str>) -> Self {
        let lines = Arc::<Mutex<Vec<String>>>::default();
        let seen = lines.clone();
        let port = listen(move |mut client| {
            let mut upstream = TcpStream::connect(("127.0.0.1", origin))?;
            let (mut from, mut to) = (upstream.try_clone()?, client.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
            let mut input = BufReader::new(client.try_clone()?);
            while let Ok(head) = read_head(&mut input) {
                seen.lock().unwrap().extend(head.lines().next().map(String::from));
                if header(&head, "Proxy-Authorization") != authorization {
                    client.write_all(b"HTTP/1.1 407 \r\nContent-Length: 0\r\n\r\n")?;
                    break;
                } else if head.starts_with("CONNECT ") {
                    client.write_all(b"HTTP/1.0 200 Connection established\r\n\r\n")?;
                    io::copy(&mut input, &mut upstream)?;
                } else {
                    upstream.write_all(head.as_bytes())?;
                    io::copy(&mut input.by_ref().take(content_length(&head)), &mut upstream)?;
                }
            }
            upstream.shutdown(Shutdown::Both)
        });
        Self { port, lines }
    }

    pub(crate) fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The first line of each request since the last time, without repeats.
    pub(crate) fn take_lines(&self) -> Vec<String> {
        let mut lines = std::mem::take(&mut *self.lines.lock().unwrap());
        lines.dedup();
        lines
    }
}
