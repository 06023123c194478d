//! reqwest as the HTTP client.

use std::error::Error as _;
use std::fmt;
use std::future::poll_fn;
use std::iter::successors;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use mcp_sansio_client::{Error, ErrorKind, HandlerError, HttpClient, HttpRequest, HttpResponse};
use reqwest::header::HeaderValue;
use reqwest::{Client, ClientBuilder, Request, redirect, retry};
use tokio::runtime::Handle;

use crate::io::spare;

const SILENCE: Duration = Duration::from_secs(10);

/// reqwest 0.13 as a server's [HTTP client](crate::Server::http_client), for HTTP/2, SOCKS and Unix
/// sockets. Its clones share one pool of connections.
///
/// It has the TLS that your own dependency on reqwest chooses. With none, it has no SOCKS either.
///
/// ```no_run
/// use mcp_sansio_tokio::{Reqwest, Server};
///
/// let proxy = reqwest::Proxy::all("socks5h://127.0.0.1:1080")?;
/// let http = Reqwest::new(reqwest::Client::builder().proxy(proxy))?;
/// let server = Server::url("https://mcp.example.com/mcp").http_client(http);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Reqwest(Client);

impl Reqwest {
    /// Builds the client with redirects, retries, cookies and decompression off, whatever `builder`
    /// says. The session does what is needed of those. An HTTP/2 connection that is silent for 10 s
    /// while a request waits is pinged, and leaves the pool if it stays silent for 10 s more.
    ///
    /// reqwest sends a builder's `default_headers` to every origin, a login's too. So give a key to
    /// [`Server::header`](crate::Server::header).
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if reqwest can't build it.
    pub fn new(builder: ClientBuilder) -> Result<Self, Error> {
        let builder = builder.redirect(redirect::Policy::none()).retry(retry::never());
        // A call that times out resets only its own stream, so a frozen connection would fail them all.
        let builder = builder.http2_keep_alive_interval(SILENCE).http2_keep_alive_timeout(SILENCE);
        let built =
            builder.cookie_store(false).no_gzip().no_brotli().no_zstd().no_deflate().build();
        built.map(Self).map_err(|cause| {
            let message = format!("the reqwest client can't be built: {}", explain(cause));
            Error::new(ErrorKind::InvalidInput, message)
        })
    }

    async fn exchange(
        &self,
        request: HttpRequest,
        response: &mut HttpResponse,
    ) -> Result<(), HandlerError> {
        let request = self.convert(&request).map_err(|cause| response.not_sent(cause))?;
        let mut reply = match self.0.execute(request).await {
            Ok(reply) => reply,
            // After any other failure, the pool may go on uploading.
            Err(cause) if cause.is_connect() => return Err(response.not_sent(explain(cause))),
            Err(cause) => return Err(explain(cause).into()),
        };
        response.head(reply.status().as_u16(), reply.headers()).await;
        while let Some(bytes) = reply.chunk().await.map_err(explain)? {
            response.data(bytes).await;
        }
        Ok(())
    }

    fn convert(&self, request: &HttpRequest) -> Result<Request, HandlerError> {
        let url = reqwest::Url::parse(request.url().as_str())?;
        // reqwest reads a URL as browsers do, to whom `127.0.0.1.` and `%6cocalhost` are this machine.
        // The checks of origins and addresses have judged the host as it is written.
        let (written, read) = (request.url().host(), url.host_str().unwrap_or_default());
        let address = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
        if !read.eq_ignore_ascii_case(written)
            && address(read).is_none_or(|it| address(written) != Some(it))
        {
            return Err(format!("reqwest would take the host {written} for {read}").into());
        }
        let mut builder = self.0.request(request.method().parse()?, url);
        for (name, value) in request.headers() {
            let mut value = HeaderValue::from_bytes(value.as_bytes())?;
            value.set_sensitive(true);
            builder = builder.header(name, value);
        }
        if request.method() == "POST" {
            builder = builder.body(request.body().clone());
        }
        Ok(builder.build().map_err(explain)?)
    }
}

impl HttpClient for Reqwest {
    async fn send(
        &self,
        request: HttpRequest,
        response: &mut HttpResponse,
    ) -> Result<(), HandlerError> {
        // There is none under another adapter, nor for a log-out.
        let runtime = Handle::try_current().or_else(|_| spare());
        let runtime = runtime.map_err(|cause| response.not_sent(cause))?;
        let mut exchange = pin!(self.exchange(request, response));
        poll_fn(|cx| {
            let _inside = runtime.enter();
            exchange.as_mut().poll(cx)
        })
        .await
    }
}

/// reqwest's own words only name the step, and the URL, which may hold a key.
fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = successors(error.source(), |&cause| cause.source()).map(ToString::to_string);
    let mut causes: Vec<_> = causes.filter(|it| !it.starts_with("client error (")).collect();
    causes.dedup();
    if causes.is_empty() { error.to_string() } else { causes.join(": ") }
}

/// reqwest's would show its default headers.
impl fmt::Debug for Reqwest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reqwest").finish_non_exhaustive()
    }
}
