//! Where a request goes. A request only chooses among the upstreams that the gateway was started with.

use std::collections::BTreeMap;

use axum::http::{HeaderMap, Uri};
use reqwest::Url;

use crate::options::GatewayOptions;

/// Where Codex sends its requests when its user has signed in with ChatGPT.
const CHATGPT: &str = "https://chatgpt.com/backend-api/codex";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provider {
    Anthropic,
    Openai,
    Gemini,
}

impl Provider {
    const ALL: [Self; 3] = [Self::Anthropic, Self::Openai, Self::Gemini];

    /// The first segment of the paths that lead to it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Openai => "openai",
            Self::Gemini => "gemini",
        }
    }

    fn default_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::Openai => "https://api.openai.com",
            Self::Gemini => "https://generativelanguage.googleapis.com",
        }
    }

    /// Whose API a request is for, when its path does not begin with an upstream's name.
    fn of(uri: &Uri, headers: &HeaderMap) -> Self {
        let has_any = |names: &[&str]| names.iter().any(|name| headers.contains_key(*name));
        let bearer = headers.get("authorization").and_then(|value| value.to_str().ok()).unwrap_or_default();
        let has_key = uri.query().is_some_and(|query| query.split('&').any(|pair| pair.starts_with("key=")));
        match uri.path() {
            path if path.starts_with("/v1/messages") => Self::Anthropic,
            path if path.starts_with("/v1beta/") || path.ends_with("enerateContent") => Self::Gemini,
            path if path.ends_with("/chat/completions") || path.ends_with("/responses") => Self::Openai,
            _ if has_any(&["anthropic-version", "anthropic-beta", "x-api-key"]) || bearer.contains(" sk-ant-") => {
                Self::Anthropic
            }
            _ if has_any(&["x-goog-api-key", "x-goog-api-client"]) || has_key || bearer.contains(" ya29.") => {
                Self::Gemini
            }
            _ => Self::Openai,
        }
    }
}

/// The configured base URLs, each under the first segment of the paths that lead to it.
#[derive(Debug)]
pub(crate) struct Upstreams {
    bases: BTreeMap<String, Url>,
}

impl Upstreams {
    pub(crate) fn new(options: &GatewayOptions) -> Self {
        let given = Provider::ALL.into_iter().zip([&options.anthropic_url, &options.openai_url, &options.gemini_url]);
        Self { bases: given.filter_map(|(provider, url)| Some((provider.name().into(), url.clone()?))).collect() }
    }

    pub(crate) fn is_configured(&self, provider: Provider) -> bool {
        self.bases.contains_key(provider.name())
    }

    /// Adds an upstream, and returns the path segment that leads to it.
    pub(crate) fn add(&mut self, base: Url) -> String {
        let name = format!("upstream-{}", self.bases.len() + 1);
        self.bases.insert(name.clone(), base);
        name
    }

    /// `None` means that the path would climb out of its upstream's.
    pub(crate) fn url_for(&self, uri: &Uri, headers: &HeaderMap) -> Option<Url> {
        let first = uri.path().split('/').nth(1)?;
        let named = Provider::ALL.into_iter().find(|provider| provider.name() == first);
        let (name, path) = match named.is_some() || self.bases.contains_key(first) {
            true => (first, &uri.path()[1 + first.len()..]),
            false => (Provider::of(uri, headers).name(), uri.path()),
        };
        let base = match self.bases.get(name) {
            Some(base) => base.clone(),
            None if name == Provider::Openai.name() && headers.contains_key("chatgpt-account-id") => {
                CHATGPT.parse().ok()?
            }
            None => Provider::ALL.into_iter().find(|provider| provider.name() == name)?.default_url().parse().ok()?,
        };
        // Azure's own paths begin with `/openai`, so there that is more than the upstream's name.
        let is_azures =
            named == Some(Provider::Openai) && uri.query().is_some_and(|query| query.contains("api-version="));
        let lacks_prefix = !path.starts_with("/openai/") && !base.path().contains("/openai");
        join(&base, if is_azures && lacks_prefix { uri.path() } else { path }, uri.query())
    }
}

/// Some SDKs take a base URL with the API's version at its end and some without, so either will do.
fn join(base: &Url, path: &str, query: Option<&str>) -> Option<Url> {
    let base_path = base.path().trim_end_matches('/');
    // Gemini and DeepInfra have the version ahead of a last `/openai`.
    let has_version = base_path.trim_end_matches("/openai").rsplit('/').next().is_some_and(is_version)
        || base.as_str().starts_with(CHATGPT);
    let version = path.split('/').nth(1).filter(|first| has_version && is_version(first));
    let mut url = base.clone();
    url.set_path(&[base_path, &path[version.map_or(0, |version| 1 + version.len())..]].concat());
    let queries: Vec<_> = base.query().into_iter().chain(query).collect();
    url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
    (url.path() == base_path || url.path().starts_with(&format!("{base_path}/"))).then_some(url)
}

fn is_version(segment: &str) -> bool {
    let number = segment.strip_prefix('v').map(|rest| rest.trim_end_matches("beta").trim_end_matches("alpha"));
    number.is_some_and(|number| number.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url_for(bases: &[(&str, &str)], target: &str, headers: &[(&'static str, &'static str)]) -> Option<String> {
        let bases = bases.iter().map(|(name, url)| ((*name).into(), url.parse().unwrap())).collect();
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Upstreams { bases }.url_for(&target.parse().unwrap(), &headers).map(String::from)
    }

    #[test]
    fn a_request_goes_to_the_provider_whose_credential_it_has() {
        for (target, headers, expected) in [
            ("/v1/models", &[("x-api-key", "k")][..], "https://api.anthropic.com/v1/models"),
            ("/api/hello", &[("authorization", "Bearer sk-ant-oat01-a")], "https://api.anthropic.com/api/hello"),
            ("/v1/models", &[("authorization", "Bearer sk-a")], "https://api.openai.com/v1/models"),
            ("/v1/models?key=k", &[], "https://generativelanguage.googleapis.com/v1/models?key=k"),
            ("/anthropic/v1/models", &[], "https://api.anthropic.com/v1/models"),
            ("/v1/responses", &[("chatgpt-account-id", "a")], "https://chatgpt.com/backend-api/codex/responses"),
        ] {
            assert_eq!(url_for(&[], target, headers).unwrap(), expected);
        }
    }

    #[test]
    fn a_base_may_have_the_version_or_not() {
        for base in ["http://h/api", "http://h/api/", "http://h/api/v1", "http://h/api/v1/"] {
            let url = url_for(&[("openai", base)], "/v1/responses?a=1", &[("chatgpt-account-id", "a")]);
            assert_eq!(url.unwrap(), "http://h/api/v1/responses?a=1");
        }
    }

    #[test]
    fn the_paths_of_compatible_servers_stay_whole() {
        let azure = "/openai/deployments/d/chat/completions?api-version=1";
        for base in ["http://h", "http://h/openai"] {
            assert_eq!(url_for(&[("openai", base)], azure, &[]).unwrap(), format!("http://h{azure}"));
        }
        for (target, headers) in [("/v1/chat/completions", &[][..]), ("/chat/completions", &[("x-api-key", "k")])] {
            let url = url_for(&[("openai", "http://h/v1beta/openai/")], target, headers);
            assert_eq!(url.unwrap(), "http://h/v1beta/openai/chat/completions");
        }
    }

    #[test]
    fn no_request_leaves_its_upstream() {
        let bases = [("openai", "http://h/team")];
        for target in ["/v1/../../admin", "/openai/%2e%2e/admin", "/../teammate"] {
            assert_eq!(url_for(&bases, target, &[]), None);
        }
        assert_eq!(url_for(&bases, "http://other.example/v1/models", &[]).unwrap(), "http://h/team/v1/models");
        assert_eq!(url_for(&bases, "//other.example/x", &[]).unwrap(), "http://h/team//other.example/x");
    }
}
