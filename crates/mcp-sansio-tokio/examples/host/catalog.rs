//! The tools of every server that is up.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use mcp_sansio_tokio::model::Tool;
use mcp_sansio_tokio::{Client, Error, Event, Interest, State, Watch};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::policy;

/// A server at a URL can vanish without a word, so each is asked for its tools this often.
const REFRESH: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(2);

/// Each server's tools, which are `None` until it has first come up or failed to.
#[derive(Clone, Default)]
pub(crate) struct Catalog(watch::Sender<BTreeMap<String, Option<Vec<Offered>>>>);

#[derive(Clone)]
pub(crate) struct Offered {
    /// Two servers can have tools of one name, so this has the server's in front.
    pub(crate) name: String,
    pub(crate) tool: Tool,
    pub(crate) client: Client,
}

impl Catalog {
    pub(crate) fn all(&self) -> Vec<Offered> {
        self.0.borrow().values().flatten().flatten().cloned().collect()
    }

    /// Waits for the tool's server, if that is still starting.
    pub(crate) async fn find(&self, name: &str) -> Option<Offered> {
        let mut servers = self.0.subscribe();
        let is_awaited =
            |(server, tools): (&String, &Option<_>)| tools.is_none() && name.starts_with(server);
        servers.wait_for(|servers| !servers.iter().any(is_awaited)).await.ok()?;
        self.all().into_iter().find(|offered| offered.name == name)
    }

    /// There is no client to rebuild after a failure: its next call relaunches or reconnects.
    pub(crate) fn keep_alive(
        &self,
        name: String,
        client: Client,
    ) -> impl Future<Output = ()> + use<> {
        self.0.send_modify(|servers| drop(servers.insert(name.clone(), None)));
        let catalog = self.clone();
        async move {
            loop {
                let Err(error) = catalog.follow_tools(&name, &client).await;
                eprintln!("{name:?} is down: {error}");
                catalog.set(&name, &client, Vec::new());
                sleep(RETRY).await;
            }
        }
    }

    /// Keeps the catalog current until the server fails.
    async fn follow_tools(&self, name: &str, client: &Client) -> Result<Infallible, Error> {
        policy::connect(client).await?;
        let mut events = client.watch();
        // Not every server announces changes. The refresh covers those that don't.
        let mut changes = client.subscribe(Interest::new().tools()).await.ok();
        loop {
            self.set(name, client, client.list_tools().await?.tools);
            tokio::select! {
                Some(_) = async { changes.as_mut()?.next().await } => {}
                Some(error) = disconnection(&mut events) => return Err(error),
                () = sleep(REFRESH) => {}
            }
        }
    }

    fn set(&self, server: &str, client: &Client, tools: Vec<Tool>) {
        let offer = |tool: Tool| Offered {
            name: format!("{server}__{}", tool.name),
            tool,
            client: client.clone(),
        };
        let tools = tools.into_iter().map(offer).collect();
        self.0.send_modify(|servers| drop(servers.insert(server.into(), Some(tools))));
    }
}

async fn disconnection(events: &mut Watch) -> Option<Error> {
    loop {
        if let Event::State(State::Disconnected(error)) = events.next().await? {
            return Some(error);
        }
    }
}
