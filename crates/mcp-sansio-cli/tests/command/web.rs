//! The test server on loopback HTTP, with an authorization server beside it.
//!
//! `/500` fails, `/keyed` wants [`KEY`], `/guarded` wants a login, and `/` is open.
//! `/unlisting/STATUS` refuses only listings, with that status.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::json;

use crate::server;

pub(crate) const KEY: &str = "s3cr3t-k3y";
pub(crate) const COOKIE: &str = "s3cr3t-c00k13";
pub(crate) const CODE: &str = "s3cr3t-c0d3";
pub(crate) const TOKEN: &str = "s3cr3t-t0k3n";

/// Serves on a thread, and gives the origin.
pub(crate) fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || exchange(&stream));
        }
    });
    origin
}

fn exchange(mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> =
        lines.take_while(|line| !line.is_empty()).map(|line| line.to_lowercase()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let mut body = String::new();
    let length = header("content-length:").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut body)?;

    let origin = format!("http://{}", stream.local_addr()?);
    let has_token = header("authorization: bearer") == Some(TOKEN);
    let route = head.first().and_then(|line| line.strip_suffix(" http/1.1")).unwrap_or_default();
    let unlisting = route.strip_prefix("post /unlisting/").map(|status| status.parse().unwrap());
    let (status, body) = match route {
        "post /500" => (500, json!("the gateway is down")),
        "post /keyed" if header("x-api-key:") != Some(KEY) => (401, json!("no such key")),
        "post /misled" => (401, json!("no token")),
        "get /.well-known/oauth-protected-resource/misled" => {
            (200, json!({"resource": origin, "authorization_servers": ["https://[fe80::1]"]}))
        }
        "post /guarded" if !has_token => (401, json!("no token")),
        _ if unlisting.is_some() && body.contains("/list\"") => {
            (unlisting.unwrap(), json!("no listing"))
        }
        _ if unlisting.is_some() || matches!(route, "post /" | "post /keyed" | "post /guarded") => {
            server::reply(&body).pop().map_or((202, json!({})), |last| (200, last))
        }
        "get /.well-known/oauth-protected-resource/guarded" => (
            200,
            json!({"resource": origin.clone() + "/guarded", "authorization_servers": [origin + "/as"]}),
        ),
        "get /.well-known/oauth-authorization-server/as" => (
            200,
            json!({
                "issuer": origin.clone() + "/as",
                "authorization_endpoint": origin.clone() + "/as/authorize",
                "token_endpoint": origin.clone() + "/as/token",
                "revocation_endpoint": origin.clone() + "/as/revoke",
                "registration_endpoint": origin + "/as/register",
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }),
        ),
        "post /as/revoke" => (200, json!({})),
        "post /as/register" => (201, json!({"client_id": "the-command"})),
        "post /as/token" if body.contains(CODE) => {
            (200, json!({"access_token": TOKEN, "token_type": "Bearer"}))
        }
        _ if route.contains(".well-known") => (404, json!("not found")),
        _ => (405, json!("not allowed")),
    };
    let body = body.to_string();
    let head = format!(
        "HTTP/1.1 {status} X\r\nContent-Type: application/json\r\nSet-Cookie: node={COOKIE}\r\n\
         Connection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all((head + &body).as_bytes())
}
