//! Cookies, returned to the origin that set them, since load balancers find a node by one.

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use mcp_sansio::Url;

const MAX_COOKIES: usize = 32;
const MAX_COOKIE_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Cookies(VecDeque<Cookie>);

struct Cookie {
    from: Url,
    name: String,
    value: String,
}

impl Cookies {
    pub(crate) fn set(&mut self, from: &Url, header: &str) {
        let pair = header.split(';').next().filter(|pair| pair.len() <= MAX_COOKIE_BYTES);
        let Some((name, value)) = pair.and_then(|pair| pair.split_once('=')) else { return };
        let (name, value) = (name.trim(), value.trim());
        self.0.retain(|cookie| !(cookie.name == name && cookie.from.same_origin(from)));
        if !value.is_empty() {
            self.0.push_back(Cookie { from: from.clone(), name: name.into(), value: value.into() });
        }
        if self.0.len() > MAX_COOKIES {
            self.0.pop_front();
        }
    }

    pub(crate) fn header(&self, to: &Url) -> Option<String> {
        let own = self.0.iter().filter(|cookie| cookie.from.same_origin(to));
        let pairs: Vec<_> = own.map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}
