//! Who gets an answer from the admin listener.

use crate::kit::*;

const TOKEN: &str = "a token & more=é";
const OPEN: [&str; 3] = ["/metrics", "/healthz", "/readyz"];
const GUARDED: [&str; 6] =
    ["/", "/app.js", "/api/status", "/api/report", "/api/exchanges", "/api/captures.jsonl"];

fn status(proxy: &Proxy, target: &str, headers: &[(&str, &str)]) -> u16 {
    proxy.admin_request(&format!("GET {target}"), headers, "").status()
}

fn off_loopback() -> Folder {
    Folder::new().env("SHAPEGATE_ADMIN", "0.0.0.0:0")
}

#[test]
fn on_loopback_it_answers_only_to_its_own_names() {
    let proxy = Folder::new()
        .env("SHAPEGATE_ADMIN_HOSTS", "gate.test, Other.Test:443")
        .start(&Upstream::dictated(), "");
    for target in GUARDED.into_iter().chain(["/metrics"]) {
        for host in
            ["localhost:9", "LOCALHOST", "127.0.0.1:9", "[::1]:9", "gate.test:9", "other.test"]
        {
            assert_eq!(status(&proxy, target, &[("host", host)]), 200, "{target} {host}");
        }
        for host in [
            "rebound.test",
            "localhost.rebound.test",
            "127.0.0.1.rebound.test:9",
            "x.gate.test",
            "",
        ] {
            assert_eq!(status(&proxy, target, &[("host", host)]), 403, "{target} {host}");
        }
    }
    assert_eq!(status(&proxy, "/healthz", &[("host", "rebound.test")]), 200);
}

#[test]
fn other_sites_may_link_to_it_and_nothing_more() {
    let proxy = Proxy::start(&Upstream::dictated(), "");
    let own = format!("http://{}", proxy.admin);
    for header in [("origin", &*own), ("sec-fetch-site", "same-origin"), ("sec-fetch-site", "none")]
    {
        assert_eq!(status(&proxy, "/api/status", &[header]), 200, "{header:?}");
    }
    let strangers = [
        ("origin", "http://127.0.0.1:9"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ];
    for header in strangers {
        for start in [
            "GET /api/status",
            "GET /metrics",
            "POST /api/playground",
            "POST /",
            "OPTIONS /api/status",
        ] {
            assert_eq!(
                proxy.admin_request(start, &[header], "").status(),
                403,
                "{start} {header:?}"
            );
        }
    }
    let link = [("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")];
    assert_eq!(
        [status(&proxy, "/", &link), status(&proxy, "/api/captures.jsonl", &link)],
        [200, 403]
    );

    let policy = proxy.admin_get("/").header("content-security-policy").unwrap().to_owned();
    assert!(
        policy.starts_with("default-src 'none'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("unsafe")
    );
}

#[test]
fn off_loopback_with_no_token_only_metrics_and_health_checks_answer() {
    let proxy = off_loopback().env("SHAPEGATE_ADMIN_TOKEN", " ").start(&Upstream::dictated(), "");
    for target in OPEN {
        for host in ["10.0.0.7:8701", "shapegate.apps.svc:8701"] {
            assert_eq!(status(&proxy, target, &[("host", host)]), 200, "{target} {host}");
        }
    }
    for target in GUARDED {
        let reply =
            proxy.admin_request(&format!("GET {target}"), &[("authorization", "Bearer ")], "");
        assert!(
            reply.status() == 403 && reply.text().contains("SHAPEGATE_ADMIN_TOKEN"),
            "{target}"
        );
    }
    assert_eq!(proxy.admin_request("POST /", &[], "token=").status(), 403);
    eventually("a warning", || proxy.log().contains("the console is closed"));
}

#[test]
fn a_token_opens_it_as_a_header_or_through_the_form() {
    for folder in [off_loopback(), Folder::new()] {
        let proxy = folder
            .env("SHAPEGATE_ADMIN_TOKEN", &format!("{TOKEN}\n"))
            .start(&Upstream::dictated(), "");
        assert_eq!(OPEN.map(|target| status(&proxy, target, &[])), [200; 3]);
        let wrong = proxy.admin_request("POST /", &[], "token=a+token");
        assert_eq!((wrong.status(), wrong.header("set-cookie")), (401, None));

        let right = proxy.admin_request("POST /", &[], "token=a+token+%26+more%3D%C3%A9");
        let (session, flags) = right.header("set-cookie").unwrap().split_once(';').unwrap();
        assert_eq!((right.status(), flags), (303, " HttpOnly; SameSite=Lax"));
        let (bearer, cookies) = (format!("Bearer {TOKEN}"), format!("other=é; {session}"));
        let emptied = session.split_inclusive('=').next().unwrap();
        for target in GUARDED {
            assert_eq!(status(&proxy, target, &[]), 401, "{target}");
            for header in [("authorization", "Bearer a token"), ("cookie", emptied)] {
                assert_eq!(status(&proxy, target, &[header]), 401, "{target} {header:?}");
            }
            for header in [("authorization", &*bearer), ("cookie", &*cookies)] {
                assert_eq!(status(&proxy, target, &[header]), 200, "{target} {header:?}");
                assert_eq!(status(&proxy, target, &[header, ("host", "rebound.test")]), 403);
            }
        }
    }
}
