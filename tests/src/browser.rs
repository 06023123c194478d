//! A stand-in for a person's browser. It goes nowhere but loopback.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use mcp_sansio::Url;

/// What a server answered.
#[derive(Debug)]
pub struct Page {
    /// The status.
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    /// The body.
    pub body: String,
}

impl Page {
    /// The value of the header with this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

/// Gets one page.
///
/// # Errors
/// If `url` is not on loopback, or doesn't answer.
pub fn get(url: &str) -> io::Result<Page> {
    let url: Url = url.parse().map_err(io::Error::other)?;
    if !["localhost", "127.0.0.1"].contains(&url.host()) {
        return Err(io::Error::other(format!("{url:?} is not on loopback")));
    }
    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, url.port()))?;
    let request = format!("GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", url.target(), url.authority());
    socket.write_all(request.as_bytes())?;
    let mut reply = String::new();
    socket.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    let status = head.split(' ').nth(1).and_then(|status| status.parse().ok());
    Ok(Page {
        status: status.ok_or(io::ErrorKind::InvalidData)?,
        head: head.into(),
        body: body.into(),
    })
}

/// Gets a page and follows its redirects, as for a login that needs no click.
///
/// # Errors
/// As for [`get`].
pub fn visit(url: &str) -> io::Result<Page> {
    let page = get(url)?;
    match page.header("Location") {
        Some(next) => visit(next),
        None => Ok(page),
    }
}
