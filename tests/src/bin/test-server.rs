//! `test-server (stdio | http) (legacy | modern)`: runs [`mcp_sansio_tests::server`].
//!
//! On HTTP it prints its loopback origin as its first line. Either way it exits when stdin ends.

use std::net::TcpListener;
use std::{env, io, thread};

use mcp_sansio_tests::server::{Era, serve_http, serve_lines};

fn main() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if env::var_os("DIE_WITH_PARENT").is_some() {
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    }
    let era = [Era::Legacy, Era::Modern]
        .into_iter()
        .find(|era| env::args().nth(2).is_some_and(|name| name == era.name()));
    match (env::args().nth(1).as_deref(), era) {
        (Some("stdio"), Some(era)) => {
            serve_lines(era, io::BufReader::new(io::stdin()), io::stdout())
        }
        (Some("http"), Some(era)) => {
            let listener = TcpListener::bind("127.0.0.1:0")?;
            // With std's backlog of 128, a burst of connections would wait a second for a retry.
            socket2::SockRef::from(&listener).listen(4096)?;
            println!("http://{}", listener.local_addr()?);
            thread::spawn(move || serve_http(era, listener).expect("the listener accepts"));
            io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
        }
        _ => Err(io::Error::other("usage: test-server (stdio | http) (legacy | modern)")),
    }
}
