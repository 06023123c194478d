//! Servers on loopback whose every byte a test controls.

mod certificates;
mod origin;
mod proxy;

use std::io::{self, BufRead};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;

pub(crate) use certificates::{Authority, self_signed};
pub(crate) use origin::{Origin, Then, answer, sized};
pub(crate) use proxy::Proxy;
use socket2::{Domain, Socket, Type};

/// Gives each connection a thread, and returns the port.
pub(crate) fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || socket.set_nodelay(true).and_then(|()| serve(socket)));
        }
    });
    port
}

/// A port that refuses connections, and that nothing else can take while the socket is held.
pub(crate) fn closed_port() -> (u16, Socket) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
    (socket.local_addr().unwrap().as_socket().unwrap().port(), socket)
}

fn read_head(input: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if input.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

pub(crate) fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = head.lines().filter_map(|line| line.split_once(": "));
    fields.find_map(|(own, value)| own.eq_ignore_ascii_case(name).then_some(value))
}

fn content_length(head: &str) -> u64 {
    header(head, "Content-Length").map_or(0, |length| length.parse().unwrap())
}
