//! The methods of a [`Server`] that is at a URL.

use std::sync::Arc;

use mcp_sansio::{Error, HttpRequest, HttpTransport, Url};

use super::endpoint::Endpoint;
use super::route::{Route, Server, invalid};
use crate::hook::HandlerError;
use crate::http::{HttpClient, Network, ProxyChoice, erase};

impl Server {
    /// A server at an `http` or `https` URL.
    ///
    /// `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` are followed, in lower or upper case, except that
    /// they never send a loopback address to a proxy on another machine.
    pub fn url(url: impl AsRef<str>) -> Self {
        let endpoint = |url| Endpoint {
            url,
            transport: HttpTransport::Auto,
            headers: Vec::new(),
            authorization: None,
            network: Arc::default(),
            network_setting: None,
        };
        Self { route: url.as_ref().parse().map(|url| Route::Http(Arc::new(endpoint(url)))) }
    }

    /// Adds a header to every request to the server. Its value is treated as a secret.
    ///
    /// An `Authorization` replaces an earlier one, and an empty one counts as none. A header that
    /// the client sets itself is a mistake, but for an `Accept` or `Content-Type` that agrees with it.
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.endpoint("a header", |endpoint| {
            let (name, value) = (name.into(), value.into());
            if name.eq_ignore_ascii_case("Authorization") {
                endpoint.authorization = (!value.trim().is_empty()).then_some((name, value));
            } else {
                endpoint.headers.push((name, value));
            }
            Ok(())
        })
    }

    /// Computes headers for each request to the server's origin, just before it is sent. They take the
    /// place of any of the same name, and keep to the rules of [`header`](Self::header).
    ///
    /// Each run has a thread of its own, inside the caller's runtime, so it may wait or block. If it
    /// fails or panics, that request is not sent. Its future is dropped if the request is given up.
    /// OAuth's requests get the headers too, all but `Authorization` and `DPoP`. Several hooks run in
    /// the order in which they were given, and each sees the headers of those before it.
    ///
    /// ```
    /// # use mcp_sansio_client::Server;
    /// let server = Server::url("https://mcp.example.com/mcp").headers_with(async |request| {
    ///     Ok(vec![("X-Body-Bytes".into(), request.body().len().to_string())])
    /// });
    /// ```
    pub fn headers_with<F>(self, hook: F) -> Self
    where
        F: AsyncFn(&HttpRequest) -> Result<Vec<(String, String)>, HandlerError>,
        F: Send + Sync + 'static,
    {
        self.endpoint("a hook for headers", |endpoint| {
            Arc::make_mut(&mut endpoint.network).headers.get_or_insert_default().push(hook);
            Ok(())
        })
    }

    /// Sends every request with `client`, OAuth's included, in a task on the caller's runtime.
    ///
    /// Proxies and TLS are then that client's business, and to set either here too is a mistake.
    pub fn http_client(self, client: impl HttpClient) -> Self {
        self.endpoint("an HTTP client", |endpoint| {
            Arc::make_mut(&mut endpoint.network).client = Some(erase(client));
            endpoint.check().map_err(invalid)
        })
    }

    /// Pins one of the two HTTP transports.
    pub fn transport(self, transport: HttpTransport) -> Self {
        self.endpoint("an HTTP transport", |endpoint| {
            endpoint.transport = transport;
            Ok(())
        })
    }

    /// Sends every request through this proxy, whatever the environment says. The address is
    /// `[http[s]://][user:password@]host[:port]`.
    pub fn proxy(self, address: impl AsRef<str>) -> Self {
        self.change_network("a proxy", |network| {
            ProxyChoice::fixed(address.as_ref()).map(|proxy| network.proxy = proxy)
        })
    }

    /// Connects directly, whatever the environment says.
    pub fn no_proxy(self) -> Self {
        self.change_network("a proxy setting", |network| {
            network.proxy = ProxyChoice::Direct;
            Ok(())
        })
    }

    /// Trusts the certificates in `pem`, as well as the platform's roots.
    #[cfg(feature = "tls")]
    pub fn root_certificates(self, pem: impl AsRef<[u8]>) -> Self {
        self.change_network("root certificates", |network| network.tls.add_roots(pem.as_ref()))
    }

    /// Presents this certificate chain, leaf first, when asked for one. It and its key are in PEM,
    /// and may be the same text.
    #[cfg(feature = "tls")]
    pub fn client_certificate(self, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        self.change_network("a client certificate", |network| {
            network.tls.set_identity(chain.as_ref(), key.as_ref())
        })
    }

    pub(crate) fn network(&self) -> Arc<Network> {
        match &self.route {
            Ok(Route::Http(endpoint)) => endpoint.network.clone(),
            _ => Arc::default(),
        }
    }

    /// The texts that a key can be in: the value of each header, and the URL's path and query.
    #[cfg(feature = "oauth")]
    pub(crate) fn key_holders(&self) -> Vec<&str> {
        let Ok(Route::Http(endpoint)) = &self.route else { return Vec::new() };
        endpoint.headers().map(|(_, value)| &**value).chain([endpoint.url.target()]).collect()
    }

    /// The user's headers.
    #[cfg(feature = "oauth")]
    pub(crate) fn headers(&self) -> impl Iterator<Item = &(String, String)> {
        let endpoint =
            if let Ok(Route::Http(endpoint)) = &self.route { Some(endpoint) } else { None };
        endpoint.into_iter().flat_map(|endpoint| endpoint.headers())
    }

    /// The URL, if the server is at one.
    pub fn as_url(&self) -> Option<&Url> {
        match &self.route {
            Ok(Route::Http(endpoint)) => Some(&endpoint.url),
            _ => None,
        }
    }

    /// Whether it has an `Authorization` [header](Self::header), which no login takes the place of.
    pub fn has_authorization(&self) -> bool {
        matches!(&self.route, Ok(Route::Http(endpoint)) if endpoint.authorization.is_some())
    }

    fn change_network(
        self,
        setting: &'static str,
        change: impl FnOnce(&mut Network) -> Result<(), String>,
    ) -> Self {
        self.endpoint(setting, |endpoint| {
            endpoint.network_setting.get_or_insert(setting);
            endpoint.check().map_err(invalid)?;
            change(Arc::make_mut(&mut endpoint.network)).map_err(invalid)
        })
    }

    fn endpoint(
        self,
        setting: &str,
        change: impl FnOnce(&mut Endpoint) -> Result<(), Error>,
    ) -> Self {
        self.change(|route| match route {
            Route::Http(endpoint) => change(Arc::make_mut(endpoint)),
            _ => Err(invalid(format!("only a server at a URL takes {setting}"))),
        })
    }
}
