//! The browsers that are signed in.

use std::collections::VecDeque;

use http::{
    HeaderMap,
    header::{COOKIE, HOST},
    uri::Authority,
};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use crate::net::tls;

/// One more ends the oldest.
const MOST_SESSIONS: usize = 1000;

#[derive(Default)]
pub struct Sessions(Mutex<VecDeque<String>>);

impl Sessions {
    /// Returns the cookie, as `name=value`.
    pub fn begin(&self, headers: &HeaderMap) -> String {
        let mut secret = [0; 16];
        tls::provider().secure_random.fill(&mut secret).expect("the system gives random numbers");
        let session = format!("{:032x}", u128::from_le_bytes(secret));
        let cookie = cookie_start(headers) + &session;
        let mut open = self.0.lock();
        open.push_front(session);
        open.truncate(MOST_SESSIONS);
        cookie
    }

    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let given = given(headers);
        self.0.lock().iter().any(|session| is_among(session, &given))
    }

    /// Returns the cookie, emptied.
    pub fn end(&self, headers: &HeaderMap) -> String {
        let given = given(headers);
        self.0.lock().retain(|session| !is_among(session, &given));
        cookie_start(headers)
    }
}

fn is_among(session: &str, given: &[&[u8]]) -> bool {
    given.iter().any(|it| session.as_bytes().ct_eq(it).into())
}

/// Other programs on the same host set cookies too, and theirs need not be ASCII.
fn given(headers: &HeaderMap) -> Vec<&[u8]> {
    let start = cookie_start(headers);
    let lines = headers.get_all(COOKIE).iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs.filter_map(|pair| pair.trim_ascii().strip_prefix(start.as_bytes())).collect()
}

/// A browser shares its cookies among the ports of a host, so the name has the port. It is the one
/// that the browser sees, since two tunnels may lead to the same port of two replicas.
fn cookie_start(headers: &HeaderMap) -> String {
    let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    format!("shapegate_session_{}=", host.and_then(|host| host.port_u16()).unwrap_or(0))
}
