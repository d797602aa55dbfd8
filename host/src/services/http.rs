//! `$.http`. Redirects are followed here, so that each hop is checked.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use modrail_actors::control::services::{Call, Services};
use reqwest::header::{HOST, HeaderMap, LOCATION};
use reqwest::{Client, Method, Response, StatusCode, Url};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{OnceCell, Semaphore};

use super::{Authority, Need, Served, refuse_fields};
use crate::services::CallExt;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;
/// Each can hold megabytes. Further requests wait.
const MOST_AT_ONCE: usize = 64;

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Body {
    Text(String),
    Bytes { base64: String },
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Init {
    method: Option<String>,
    headers: std::collections::HashMap<String, String>,
    body: Option<Body>,
    timeout_ms: Option<f64>,
    redirect: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum HttpCall {
    Fetch {
        url: String,
        #[serde(default)]
        init: Init,
    },
}

struct Http {
    authority: Authority,
    /// Made at the first request, since it loads the system's certificates.
    client: OnceCell<Client>,
    slots: Semaphore,
    /// The responses of `$.http.stream` that have yet to be read, each with its token and its Mod.
    unread: parking_lot::Mutex<Vec<(String, String, Response)>>,
}

fn why(error: impl std::error::Error) -> String {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn need_of(url: &Url) -> Result<Need, String> {
    let host = url
        .host_str()
        .filter(|_| matches!(url.scheme(), "http" | "https"))
        .ok_or("only http and https URLs can be fetched")?;
    let port = url.port_or_known_default().unwrap_or_default();
    Ok(Need::Net { host: host.to_owned(), port, is_usual_port: url.port().is_none() })
}

pub(super) fn need_of_call(call: &Call) -> Option<Need> {
    need_of(&Url::parse(call.text("url")).ok()?).ok()
}

/// Plain HTTP needs no certificates, so a system that has none gets a client that trusts nobody.
fn make_client() -> Result<Client, String> {
    let builder = || {
        let name = concat!("modrail/", env!("CARGO_PKG_VERSION"));
        Client::builder().redirect(reqwest::redirect::Policy::none()).user_agent(name)
    };
    builder().build().or_else(|_| builder().tls_certs_only([]).build()).map_err(why)
}

/// `http.body`: the pieces of a response that `$.http.stream` has begun.
async fn read_body(http: Arc<Http>, call: Call) -> Served {
    let mut response = {
        let mut unread = http.unread.lock();
        let at = unread
            .iter()
            .position(|(token, owner, _)| token == call.text("token") && owner == call.caller());
        unread.remove(at.ok_or("that is no open response of this plugin")?).2
    };
    let mut decoder = encoding_rs::UTF_8.new_decoder();
    while let Some(bytes) = response.chunk().await.map_err(why)? {
        let mut text = String::with_capacity(3 * bytes.len() + 8);
        let _ = decoder.decode_to_string(&bytes, &mut text, false);
        let piece = match call.text("as") {
            "bytes" => json!({ "base64": BASE64_STANDARD.encode(&bytes) }),
            _ => json!({ "text": text }),
        };
        call.chunks.send(&piece).await?;
    }
    Ok(serde_json::Value::Null)
}

async fn answer(http: &Http, call: &Call, mut response: Response) -> Served {
    let room = call.room();
    let mut headers = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in response.headers() {
        headers
            .entry(name.to_string())
            .or_default()
            .push(String::from_utf8_lossy(value.as_bytes()).into_owned());
    }
    let headers: BTreeMap<_, _> =
        headers.into_iter().map(|(name, values)| (name, values.join(", "))).collect();
    let status = response.status();
    let mut answer = json!({ "status": status.as_u16(), "ok": status.is_success(), "headers": headers, "text": "" });
    if call.input["isStreaming"] == true {
        let token = uuid::Uuid::new_v4().to_string();
        answer["token"] = token.as_str().into();
        answer["isStreaming"] = true.into();
        let mut unread = http.unread.lock();
        if unread.len() == MOST_AT_ONCE {
            unread.remove(0);
        }
        unread.push((token, call.caller().to_owned(), response));
        return Ok(answer);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(why)? {
        body.extend(chunk);
        if body.len() > room {
            return Err(format!("the response has more than {room} bytes"));
        }
    }
    answer["text"] = String::from_utf8_lossy(&body).into();
    Ok(answer)
}

async fn fetch(http: Arc<Http>, call: Call) -> Served {
    let _slot = http.slots.acquire().await;
    call.shared().backlog.room().await;
    refuse_fields(&call.input["init"], &["auth", "socketPath", "compress"])?;
    let HttpCall::Fetch { url, init } = call.parse()?;
    let mut url = Url::parse(&url).map_err(why)?;
    let mut method: Method =
        init.method.as_deref().unwrap_or("GET").to_uppercase().parse().map_err(why)?;
    let mut headers = HeaderMap::try_from(&init.headers).map_err(why)?;
    if headers.contains_key(HOST) {
        return Err("the Host header comes from the URL".to_owned());
    }
    let mut body = match init.body {
        Some(Body::Text(text)) => Some(text.into_bytes()),
        Some(Body::Bytes { base64 }) => Some(BASE64_STANDARD.decode(base64).map_err(why)?),
        None => None,
    };
    let limit = init
        .timeout_ms
        .and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok())
        .unwrap_or(DEFAULT_TIMEOUT);
    for _ in 0..=MOST_REDIRECTS {
        http.authority.check(&call, &need_of(&url)?).await?;
        let client = http.client.get_or_try_init(|| call.off_thread(make_client)).await?;
        let request =
            client.request(method.clone(), url.clone()).headers(headers.clone()).timeout(limit);
        let request = body.iter().fold(request, |request, body| request.body(body.clone()));
        let response = request.send().await.map_err(|error| why(error.without_url()))?;
        let location =
            response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
        let Some(target) =
            location.filter(|_| response.status().is_redirection() && init.redirect != "manual")
        else {
            return answer(&http, &call, response).await;
        };
        // Any header may hold a credential, and it was meant for the first origin.
        if target.origin() != url.origin() {
            headers.clear();
        }
        let keeps_method = matches!(
            response.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        if !keeps_method && method != Method::HEAD {
            (method, body) = (Method::GET, None);
        }
        url = target;
    }
    Err(format!("it was redirected more than {MOST_REDIRECTS} times"))
}

pub(super) fn install(services: &mut Services, authority: &Authority) {
    let http = Arc::new(Http {
        authority: authority.clone(),
        client: OnceCell::new(),
        slots: Semaphore::new(MOST_AT_ONCE),
        unread: parking_lot::Mutex::default(),
    });
    let reader = Arc::clone(&http);
    services.offer("http.body", move |call| read_body(Arc::clone(&reader), call));
    services.offer("http.fetch", move |call| fetch(Arc::clone(&http), call));
}
