//! `shapegate demo`.

mod script;
mod upstream;

use std::{fs, net::SocketAddr, process::ExitCode, time::Duration};

use anyhow::Result;
use bytes::Bytes;
use http::{Request, header};
use http_body_util::{BodyExt, Full};
use hyper_util::{client::legacy, rt::TokioExecutor};
use script::{MODELS, SCENES, Scene};
use serde_json::{Value, json};

use super::{print, serve::Stop};
use crate::{config::Options, net::headers, server::Server};

type Client = legacy::Client<legacy::connect::HttpConnector, Full<Bytes>>;

/// See the main outcomes, with no key and no network
///
/// Starts the real proxy before a scripted upstream, sends a few shop reviews through it, and
/// prints what the model said beside what the app got. Then it stays up for you to try, and keeps
/// the console fed with the traffic of four apps, one of them an agent.
#[derive(clap::Args)]
pub struct Args {
    /// Where apps connect
    #[arg(
        long,
        value_name = "ADDRESS",
        env = "SHAPEGATE_LISTEN",
        default_value = "127.0.0.1:8700"
    )]
    listen: SocketAddr,
    /// Where the console is
    #[arg(long, value_name = "ADDRESS", env = "SHAPEGATE_ADMIN", default_value = "127.0.0.1:8701")]
    admin: SocketAddr,
    /// Exit after showing the outcomes
    #[arg(long)]
    once: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let stop = Stop::listen()?;
    let folder = tempfile::Builder::new().prefix("shapegate-demo").tempdir()?;
    fs::write(folder.path().join("shapegate.toml"), include_str!("shapegate.toml"))?;
    fs::write(folder.path().join("review.json"), include_str!("review.json"))?;
    fs::write(folder.path().join("invoice.json"), include_str!("invoice.json"))?;
    // Nobody else connects to a demo that exits at once.
    let address = |wanted| if args.once { ([127, 0, 0, 1], 0).into() } else { wanted };
    let server = Server::start(Options {
        config: Some(folder.path().join("shapegate.toml")),
        upstream: Some(upstream::serve().await?),
        listen: Some(address(args.listen)),
        admin: Some(address(args.admin)),
        ..Options::default()
    })
    .await?;

    print("This is the real proxy. The model behind it is scripted: nothing leaves this machine.")?;
    let client: Client = legacy::Client::builder(TokioExecutor::new()).build_http();
    for scene in SCENES.iter().filter(|scene| scene.shown) {
        show(&client, &server.proxy_url, scene).await?;
    }
    if args.once {
        server.drain(std::future::pending::<()>()).await;
        return Ok(ExitCode::SUCCESS);
    }

    let (proxy, scene) = (server.proxy_url.clone(), &SCENES[1]);
    print(format!(
        "\nproxy    {proxy}\nconsole  {}\n\nTry it, or edit the contracts in {}:\n\n  \
         curl -i {} \\\n    -H 'content-type: application/json' \\\n    -d '{}'\n\nCtrl-C stops it.",
        server.admin_url,
        folder.path().display(),
        url(&proxy, scene),
        request(scene, MODELS[0]),
    ))?;
    let services = server.services.clone();
    tokio::spawn(services.draining.clone().run_until_cancelled_owned(keep_feeding(client, proxy)));
    Ok(stop.then_drain(server).await)
}

async fn show(client: &Client, proxy: &str, scene: &Scene) -> Result<()> {
    let (response, body) = send(client, proxy, scene, MODELS[0]).await?;
    let outcome = response
        .headers
        .get(headers::OUTCOME)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let mut lines =
        vec![format!("\n{outcome} ({})", response.status.as_u16()), line("review", scene.message)];
    let mark = &body["shapegate"];
    for attempt in 0..mark["attempts"].as_u64().unwrap_or(1) as usize {
        lines.push(line(if attempt == 0 { "model said" } else { "then" }, scene.said(attempt)));
    }
    let text = body["choices"][0]["message"]["content"]
        .as_str()
        .or(body["choices"][0]["message"]["refusal"].as_str());
    lines.push(line("app got", text.or(body["error"]["message"].as_str()).unwrap_or_default()));
    let codes: Vec<_> = mark["changes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|change| change["code"].as_str())
        .collect();
    if !codes.is_empty() {
        lines.push(line("changes", &codes.join(", ")));
    }
    print(lines.join("\n"))?;
    Ok(())
}

fn line(label: &str, text: &str) -> String {
    format!("  {label:<11} {}", text.replace('\n', "\n              "))
}

/// Brisk enough to fill the console within seconds.
async fn keep_feeding(client: Client, proxy: String) {
    let cards = |scene: &'static Scene| {
        let each = MODELS.into_iter().zip(scene.weights);
        each.flat_map(move |(model, weight)| std::iter::repeat_n((scene, model), weight))
    };
    let mut deck: Vec<_> = SCENES.iter().flat_map(cards).collect();
    loop {
        fastrand::shuffle(&mut deck);
        for &(scene, model) in &deck {
            let (client, proxy) = (client.clone(), proxy.clone());
            tokio::spawn(async move { send(&client, &proxy, scene, model).await });
            tokio::time::sleep(Duration::from_millis(fastrand::u64(5..70))).await;
        }
    }
}

async fn send(
    client: &Client,
    proxy: &str,
    scene: &Scene,
    model: &str,
) -> Result<(http::response::Parts, Value)> {
    let request = Request::post(url(proxy, scene))
        .header(header::CONTENT_TYPE, "application/json")
        .body(request(scene, model).to_string().into())?;
    let (head, body) = client.request(request).await?.into_parts();
    Ok((head, serde_json::from_slice(&body.collect().await?.to_bytes())?))
}

fn url(proxy: &str, scene: &Scene) -> String {
    let contract = scene.app.contract.map(|name| format!("/contracts/{name}")).unwrap_or_default();
    format!("{proxy}/apps/{}{contract}/v1/chat/completions", scene.app.name)
}

fn request(scene: &Scene, model: &str) -> Value {
    let mut request =
        json!({ "model": model, "messages": [{ "role": "user", "content": scene.message }] });
    if scene.app.contract.is_none() {
        let parameters = json!({
            "type": "object",
            "properties": {
                "order": { "type": "integer" },
                "amount": { "type": "number", "minimum": 0 },
            },
            "required": ["order", "amount"],
        });
        let function = json!({ "name": "refund", "parameters": parameters });
        request["tools"] = json!([{ "type": "function", "function": function }]);
    }
    request
}
