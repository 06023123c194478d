//! Debian's nginx, for `docs/nginx.conf`.

use std::fs;
use std::process::Command;

use smol::lock::{Mutex, MutexGuard};
use tempfile::TempDir;

use crate::servers::{Listener, assert_private_network, installed};

pub(crate) const URL: &str = "http://127.0.0.1:8000/mcp";
pub(crate) const REPLICA_PORTS: [u16; 2] = [8001, 8002];

pub(crate) const SHIPPED: &str = include_str!("../../../docs/nginx.conf");

/// One process, which writes only to its own folder. The tests' namespace has no user but root.
const AROUND: &str = "
    daemon off;
    master_process off;
    user root;
    pid pid;
    error_log stderr crit;
    events {}
    http {
        log_format tries $upstream_status;
        access_log tries.log tries;
        client_body_temp_path temp;
        proxy_temp_path temp;
        fastcgi_temp_path temp;
        scgi_temp_path temp;
        uwsgi_temp_path temp;
        include site.conf;
    }
";

pub(crate) struct Nginx {
    _process: Listener,
    folder: TempDir,
    _ports: MutexGuard<'static, ()>,
}

impl Nginx {
    /// The config's ports are fixed, so this waits for any other to be dropped.
    pub(crate) fn start(config: &str) -> Self {
        static PORTS: Mutex<()> = Mutex::new(());
        assert_private_network();
        let ports = PORTS.lock_blocking();
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("nginx.conf"), AROUND).unwrap();
        fs::write(folder.path().join("site.conf"), config).unwrap();
        let mut command = Command::new(installed("nginx/usr/sbin/nginx"));
        command.args(["-c", "nginx.conf", "-p"]).arg(folder.path());
        Self { _process: Listener::start(&mut command, 8000), folder, _ports: ports }
    }

    /// How many requests got this status from the first replica that they were sent to.
    pub(crate) fn first_met(&self, status: &str) -> usize {
        let log = fs::read_to_string(self.folder.path().join("tries.log")).unwrap();
        log.lines().filter(|statuses| statuses.starts_with(status)).count()
    }
}
