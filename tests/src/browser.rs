//! A stand-in for a person's browser. It goes nowhere but loopback.

use std::collections::BTreeMap;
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
        self.headers(name.into()).next()
    }

    fn headers(&self, name: String) -> impl Iterator<Item = &str> {
        let fields = self.head.lines().filter_map(|line| line.split_once(':'));
        fields
            .filter(move |(own, _)| own.eq_ignore_ascii_case(&name))
            .map(|(_, value)| value.trim())
    }
}

/// Gets one page.
///
/// # Errors
/// If `url` is not on loopback, or doesn't answer.
pub fn get(url: &str) -> io::Result<Page> {
    get_with(url, "")
}

fn get_with(url: &str, headers: &str) -> io::Result<Page> {
    let url: Url = url.parse().map_err(io::Error::other)?;
    if !["localhost", "127.0.0.1"].contains(&url.host()) {
        return Err(io::Error::other(format!("{url:?} is not on loopback")));
    }
    let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, url.port()))?;
    let request =
        format!("GET {} HTTP/1.0\r\nHost: {}\r\n{headers}\r\n", url.target(), url.authority());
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

/// Gets a page and follows its redirects with their cookies, as for a login that needs no click.
///
/// # Errors
/// As for [`get`].
pub fn visit(url: &str) -> io::Result<Page> {
    let (mut url, mut cookies) = (url.parse::<Url>().map_err(io::Error::other)?, BTreeMap::new());
    loop {
        let pairs: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let line = if pairs.is_empty() {
            String::new()
        } else {
            format!("Cookie: {}\r\n", pairs.join("; "))
        };
        let page = get_with(url.as_str(), &line)?;
        let set = page
            .headers("Set-Cookie".into())
            .filter_map(|it| it.split(';').next()?.split_once('='));
        cookies.extend(set.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let Some(next) = page.header("Location") else { return Ok(page) };
        url = url.join(next).map_err(io::Error::other)?;
    }
}
