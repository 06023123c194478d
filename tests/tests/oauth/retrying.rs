//! However a login ends, nothing is left of it, and the next attempt opens a new one.

use std::net::TcpListener;
use std::time::Duration;

use mcp_sansio_client::auth::Login;
use mcp_sansio_client::{Blocking, Client, Delivery, ErrorKind};
use mcp_sansio_tests::{Adapter, Transport, browser, each_adapter, eventually};

use crate::mock::Mock;
use crate::support::*;

struct Scene {
    mock: Mock,
    client: Client<Blocking>,
    logins: Logins,
}

impl Scene {
    fn new(adapter: Adapter, transport: Transport, login_timeout: Duration) -> Self {
        eprintln!("scene: {adapter:?}, {transport:?}");
        let (mock, (oauth, logins)) = (Mock::start(), attended());
        let builder = adapter.builder(mock.server_on(transport)).oauth(oauth);
        let client =
            builder.configure(|config| config.login_timeout(login_timeout)).build().unwrap();
        Self { mock, client, logins }
    }

    fn assert_recovers(&self, failed: &Login) {
        eventually("the login is over", || failed.is_over());
        let port = redirect_uri(failed).port();
        eventually("its port is free", || TcpListener::bind(("127.0.0.1", port)).is_ok());

        let (call, login) = (start(&self.client, "again"), self.logins.next());
        assert_ne!(login.url(), failed.url());
        assert_eq!(browser::visit(login.url()).unwrap().status, 200);
        assert_eq!(call.wait().unwrap().text(), "again");
        assert_eq!(self.mock.grants(), (1, 0));
    }
}

/// All at once, since some wait out a real limit.
fn each_scene(login_timeout: Duration, test: impl Fn(&Scene) + Sync) {
    std::thread::scope(|scope| {
        for adapter in Adapter::ALL {
            for transport in [Transport::Http, Transport::Sse] {
                let test = &test;
                scope.spawn(move || test(&Scene::new(adapter, transport, login_timeout)));
            }
        }
    });
}

const AMPLE: Duration = Duration::from_secs(300);

#[test]
fn after_nobody_answers() {
    each_scene(Duration::from_secs(5), |scene| {
        let error = start(&scene.client, "first").wait().unwrap_err();
        assert!(error.to_string().contains("login"), "{error:?}");
        assert_eq!(error.delivery(), Delivery::NotRun);
        scene.assert_recovers(&scene.logins.next());
    });
}

#[test]
fn after_a_denial() {
    each_scene(AMPLE, |scene| {
        scene.mock.state().denial = Some("error=access_denied");
        let (call, login) = (start(&scene.client, "first"), scene.logins.next());
        browser::visit(login.url()).unwrap();
        assert_fails(call.wait(), ErrorKind::Unauthorized, "access_denied");
        scene.mock.state().denial = None;
        scene.assert_recovers(&login);
    });
}

#[test]
fn after_the_caller_gives_up() {
    each_scene(AMPLE, |scene| {
        let (call, login) = (start(&scene.client, "first"), scene.logins.next());
        drop(call);
        scene.assert_recovers(&login);
    });
}

#[test]
fn after_the_host_cancels() {
    each_scene(AMPLE, |scene| {
        let (call, login) = (start(&scene.client, "first"), scene.logins.next());
        login.cancel();
        assert_fails(call.wait(), ErrorKind::Unauthorized, "cancelled");
        scene.assert_recovers(&login);
    });
}

#[test]
fn closing_ends_a_login() {
    each_scene(AMPLE, |scene| {
        let (call, login) = (start(&scene.client, "first"), scene.logins.next());
        scene.client.close();
        assert!(login.is_over());
        assert_fails(call.wait(), ErrorKind::Closed, "");
    });
}

#[test]
fn a_fixed_port_is_free_for_the_very_next_login() {
    each_adapter(|adapter| {
        let (mock, (oauth, logins)) = (Mock::start(), attended());
        // A port below those that the system hands out, so that no other test takes it meanwhile.
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        let port = (20_000 + std::process::id() as u16 % 10_000..).find(is_free).unwrap();
        let uri = format!("http://localhost:{port}/done");
        let client = client(adapter, mock.server(), oauth.redirect_uri(&uri));
        let call = start(&client, "first");
        logins.next().cancel();
        assert_fails(call.wait(), ErrorKind::Unauthorized, "cancelled");

        let (call, login) = (start(&client, "again"), logins.next());
        assert_eq!(redirect_uri(&login).as_str(), uri);
        browser::visit(login.url()).unwrap();
        assert_eq!(call.wait().unwrap().text(), "again");
    });
}

#[test]
fn a_slow_login_does_not_count_against_the_calls_that_wait() {
    let (mock, (oauth, logins)) = (Mock::start(), attended());
    let limit = Duration::from_secs(4);
    let builder = Adapter::Blocking.builder(mock.server()).oauth(oauth);
    let client =
        builder.configure(|c| c.connect_timeout(limit).idle_timeout(limit)).build().unwrap();
    let (call, login) = (start(&client, "ok"), logins.next());
    std::thread::sleep(limit + Duration::from_millis(200));
    browser::visit(login.url()).unwrap();
    assert_eq!(call.wait().unwrap().text(), "ok");
}
