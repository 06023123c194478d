//! Serving a service for the length of a test.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::LazyLock;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mcp_sansio_client::{Blocking, Builder, Client, Server, Version};
use mcp_sansio_server::Service;
use mcp_sansio_tests::{Adapter, each_adapter};
use tokio::runtime::Runtime;

/// Long enough for anything that is going to happen.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) const ERAS: [Version; 2] = [Version::V2025_11_25, Version::V2026_07_28];

pub(crate) static TOKIO: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub(crate) fn service() -> Service {
    Service::new("test", "1.0")
}

/// A client in memory, where the adapter makes no difference.
pub(crate) fn connect(service: &Service) -> Client<Blocking> {
    mcp_sansio_blocking::server::connect(service).unwrap()
}

pub(crate) fn in_memory(adapter: Adapter, service: &Service) -> Server {
    let _inside = TOKIO.enter();
    match adapter {
        Adapter::Tokio => mcp_sansio_tokio::server::in_memory(service),
        Adapter::Smol => mcp_sansio_smol::server::in_memory(service),
        Adapter::Blocking => mcp_sansio_blocking::server::in_memory(service),
    }
}

pub(crate) fn builder(server: Server, era: Version) -> Builder<Blocking> {
    mcp_sansio_blocking::builder(server).configure(|config| config.versions(era..=era))
}

pub(crate) struct Listening {
    pub(crate) address: SocketAddr,
    service: Service,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Listening {
    pub(crate) fn new(adapter: Adapter, service: &Service) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, it) = (listener.local_addr().unwrap(), service.clone());
        let thread = thread::spawn(move || match adapter {
            Adapter::Tokio => {
                TOKIO.block_on(mcp_sansio_tokio::server::serve_listener(&it, listener))
            }
            Adapter::Smol => smol::block_on(mcp_sansio_smol::server::serve_listener(&it, listener)),
            Adapter::Blocking => mcp_sansio_blocking::server::serve_listener(&it, listener),
        });
        Self { address, service: service.clone(), thread: Some(thread) }
    }

    pub(crate) fn server(&self) -> Server {
        Server::url(format!("http://{}/mcp", self.address)).no_proxy()
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.service.shutdown();
        if !thread::panicking() {
            self.thread.take().unwrap().join().unwrap().unwrap();
        }
    }
}

/// Runs `test` with a new service on each adapter, in memory and over HTTP, in both eras.
pub(crate) fn everywhere(make: impl Fn() -> Service, test: impl Fn(&Service, Builder<Blocking>)) {
    each_adapter(|adapter| {
        for era in ERAS {
            eprintln!("{era:?} in memory");
            let service = make();
            test(&service, builder(in_memory(adapter, &service), era));
            eprintln!("{era:?} over HTTP");
            let service = make();
            let listening = Listening::new(adapter, &service);
            test(&service, builder(listening.server(), era));
        }
    });
}

/// Sends all of a request before it reads, and gives all of the response.
pub(crate) fn exchange(address: SocketAddr, line: &str, headers: &str, body: &[u8]) -> String {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let head = format!(
        "{line} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n{headers}\r\n",
        body.len()
    );
    socket.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    response
}

pub(crate) fn next<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(PATIENCE).unwrap()
}

/// Calls a function when it is dropped.
pub(crate) struct OnDrop<F: Fn()>(pub(crate) F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
