//! Reading a provider's refusal. Its wording changes, so it is matched loosely.

use super::refusal_wordings::{BYTE_FIGURES, FIGURES, MARKERS, OVERFLOW, QUOTA, STALE_THINKING, TOO_MANY_BYTES};

/// A smaller number where a size should stand is something else, such as an index.
const LEAST_TOKENS: u32 = 100;

/// What a refusal says is wrong with a request, as far as a different request could cure it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Refusal {
    /// The request's thinking was made under another prefix.
    pub stale_thinking: bool,
    /// The server takes no cache markers, or not those that the request had.
    pub refuses_markers: bool,
    /// The request has too many tokens.
    pub overflow: bool,
    /// The model's window, if an overflow names it.
    pub window: Option<u32>,
    /// The request's true size, if an overflow names it.
    pub input: Option<u32>,
    /// The request's body has too many bytes, which says nothing about the window.
    pub too_many_bytes: bool,
    /// The largest body that the server takes, if it names one.
    pub byte_limit: Option<u64>,
}

impl Refusal {
    pub(crate) fn read(status: Option<u16>, message: &str) -> Self {
        let text = Text(words(message));
        if status == Some(429) || text.says(QUOTA) {
            return Self::default();
        }
        let refusal = Self {
            stale_thinking: text.says(STALE_THINKING),
            refuses_markers: status.is_none_or(|status| status < 500) && text.says(MARKERS),
            ..Self::default()
        };
        let is_too_large = status == Some(413) || text.says(TOO_MANY_BYTES);
        let byte_limit = text.byte_limit();
        if text.says(OVERFLOW) || is_too_large && byte_limit.is_none() && text.says(&["token", "tokens"]) {
            let (window, input) = (text.tokens("$window"), text.tokens("$input"));
            // An output limit that fills the window leaves no room for any input, however short.
            let is_hopeless = text.tokens("$output").zip(window).is_some_and(|(output, window)| output >= window);
            return if is_hopeless { refusal } else { Self { overflow: true, window, input, ..refusal } };
        }
        Self { too_many_bytes: is_too_large, byte_limit: byte_limit.filter(|_| is_too_large), ..refusal }
    }
}

/// The words of a refusal.
struct Text(Vec<String>);

impl Text {
    fn says(&self, wordings: &[&str]) -> bool {
        wordings.iter().any(|wording| self.find(&words(wording)).is_some())
    }

    fn tokens(&self, name: &str) -> Option<u32> {
        let number = self.number(name, &[OVERFLOW, FIGURES].concat())?;
        u32::try_from(number).ok().filter(|tokens| *tokens >= LEAST_TOKENS)
    }

    fn byte_limit(&self) -> Option<u64> {
        let wordings = [TOO_MANY_BYTES, BYTE_FIGURES].concat();
        let megabytes = || self.number("$megabytes", &wordings)?.checked_mul(1_000_000);
        self.number("$bytes", &wordings).or_else(megabytes).filter(|bytes| *bytes > 0)
    }

    /// The number that stands for `name` in the first of `wordings` to match.
    fn number(&self, name: &str, wordings: &[&str]) -> Option<u64> {
        wordings.iter().find_map(|wording| {
            let wording = words(wording);
            let at = wording.iter().position(|word| word == name)?;
            self.find(&wording)?[at].parse().ok()
        })
    }

    fn find(&self, wording: &[String]) -> Option<&[String]> {
        let fits = |(word, wanted): (&String, &String)| {
            word == wanted || wanted.starts_with('$') && word.bytes().all(|byte| byte.is_ascii_digit())
        };
        self.0.windows(wording.len()).find(|run| run.iter().zip(wording).all(fits))
    }
}

/// Splits text into lower-case words and numbers. A refusal often arrives as JSON, so escapes count as punctuation.
fn words(text: &str) -> Vec<String> {
    let escapes = ["\\n", "\\u003c", "\\u003e", "\\u0027"];
    let text = escapes.iter().fold(text.to_ascii_lowercase(), |text, escape| text.replace(escape, " "));
    let mut spaced = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let follows_digit = spaced.ends_with(|last: char| last.is_ascii_digit());
        match letter {
            ',' if follows_digit && text[at + 1..].bytes().take_while(u8::is_ascii_digit).count() == 3 => {}
            'a'..='z' if follows_digit => spaced.extend([' ', letter]),
            'a'..='z' | '0'..='9' | '$' => spaced.push(letter),
            _ => spaced.push(' '),
        }
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line has the window and the input size (0 if not named), and then the message.
    const OVERFLOWS: &str = r#"
200000 213462 prompt is too long: 213462 tokens > 200000 maximum
200000 213462 {"message":"prompt is too long: 213462 tokens \u003e 200000 maximum"}
204648 90402 input length and `max_tokens` exceed context limit: 90402 + 116650 > 204648, decrease input length
0 0 Your input exceeds the context window of this model. Please adjust your input and try again.
4097 4294 This model's maximum context length is 4097 tokens. However, your messages resulted in 4294 tokens.
272000 300123 Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 300,123 tokens.
131072 125034 This model's maximum context length is 131072 tokens. However, you requested 133034 tokens (125034 in the messages, 8000 in the completion).
128000 0 This model's maximum context length is 128000 tokens. However, you requested 65535 output tokens and your prompt contains at least 62466 input tokens
40960 12000 'max_tokens' or 'max_completion_tokens' is too large: 32000. This model's maximum context length is 40960 tokens and your request has 12000 input tokens
1048575 1196265 The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)
32768 32825 Unable to submit request because the input token count is 32825 but model only supports up to 32768.
0 0 An error occurred (ValidationException) when calling the Converse operation: Input is too long for requested model.
131072 0 Requested token count exceeds the model's maximum context length of 131072 tokens
32768 35000 Input length (35000 tokens) exceeds the maximum allowed length (32768 tokens)
262144 265330 Input length (265330) exceeds model's maximum context length (262144).
131072 140000 The input (140000 tokens) is longer than the model's context length (131072 tokens).
8192 8000 Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192. Given: 8000 `inputs` tokens and 500 `max_new_tokens`
2048 2233 Input validation error: `inputs` must have less than 2048 tokens. Given: 2233
0 0 the request exceeds the available context size, try increasing it
8192 14429 {"type":"exceed_context_size_error","n_prompt_tokens":14429,"n_ctx":8192}
0 0 prompt too long; exceeded max context length by 1200 tokens
4096 15857 Trying to keep the first 15857 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens
0 0 The number of tokens to keep from the initial prompt is greater than the context length
0 0 Please reduce the length of the messages or completion.
8192 9000 Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192
131072 537812 This model's maximum prompt length is 131072 but the request contains 537812 tokens
32768 40000 Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length
196607 203557 The prompt is too long: 203557, model maximum context length: 196607
163840 0 This endpoint's maximum context length is 163840 tokens. However, you requested about 170000 tokens
131072 140000 Input length 140000 exceeds the maximum allowed input length of 131072 tokens.
129024 0 InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]
262144 0 Your request exceeded model token limit: 262144 (requested: 270000)
0 0 {"code":"1261","message":"Prompt exceeds max length"}
0 0 invalid params, context window exceeds limit (2013)
128000 0 too many tokens: total number of tokens in the prompt cannot exceed 128000
128000 130000 prompt token count of 130000 exceeds the limit of 128000
4096 25938 The prompt (total length 25938) is too long to fit into the model (context length 4096).
200000 0 {"message":"max tokens of 200000 exceeded"}
0 0 litellm.ContextWindowExceededError: Context Window exceeded for given call."#;

    #[test]
    fn an_overflow_is_read_with_its_figures() {
        for line in OVERFLOWS.trim().lines() {
            let mut columns = line.splitn(3, ' ');
            let [window, input] = [(); 2].map(|()| columns.next().unwrap().parse().ok().filter(|size| *size > 0));
            let expected = Refusal { overflow: true, window, input, ..Refusal::default() };
            assert_eq!(Refusal::read(Some(400), columns.next().unwrap()), expected, "{line}");
        }
    }

    #[test]
    fn too_many_bytes_is_no_overflow() {
        for (status, message, byte_limit) in [
            (Some(413), r#"{"type":"request_too_large","message":"Request exceeds the maximum size"}"#, None),
            (Some(413), "", None),
            (None, "<html><title>413 Request Entity Too Large</title></html>", None),
            (Some(400), "Request payload size exceeds the limit: 20971520 bytes.", Some(20_971_520)),
            (Some(400), "[invalid_request_error] decoded body exceeds 50331648 bytes", Some(50_331_648)),
            (Some(413), "The body is over the limit of 32MB", Some(32_000_000)),
        ] {
            let expected = Refusal { too_many_bytes: true, byte_limit, ..Refusal::default() };
            assert_eq!(Refusal::read(status, message), expected, "{message}");
        }
    }

    #[test]
    fn a_413_that_speaks_of_tokens_is_an_overflow() {
        let refusal = Refusal::read(Some(413), "Request body too large for gpt-4o model. Max size: 8000 tokens.");
        assert_eq!(refusal, Refusal { overflow: true, window: Some(8_000), ..Refusal::default() });
    }

    #[test]
    fn what_a_shorter_history_cannot_cure_does_not_count() {
        for (status, message) in [
            (429, "Too many tokens"),
            (413, "Request too large for model `llama3` on tokens per minute (TPM): Limit 6000, Requested 9000"),
            (400, "ThrottlingException: Too many tokens, please wait before trying again."),
            (403, "too many tokens: insufficient_quota"),
            (400, "max_tokens is too large: 100000. This model supports at most 16384 completion tokens."),
            (400, "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens"),
            (400, "Range of max_tokens should be [1, 8192]"),
            (400, "maximum context length is 6048 tokens. (568 in the messages, 6048 in the completion)"),
            (400, "Invalid 'user': string too long. Expected a string with maximum length 64"),
            (400, "image exceeds 5 MB maximum: 5316852 bytes > 5242880 bytes"),
            (500, "出错了, 1,"),
        ] {
            assert_eq!(Refusal::read(Some(status), message), Refusal::default(), "{message}");
        }
    }

    #[test]
    fn a_refusal_that_names_a_cache_marker_is_recognised() {
        for message in [
            "messages.0.content.0.cache_control: Extra inputs are not permitted",
            "extraneous key [cachePoint] is not permitted",
            "You invoked an unsupported model or your request did not allow prompt caching.",
        ] {
            assert_eq!(Refusal::read(Some(400), message), Refusal { refuses_markers: true, ..Refusal::default() });
        }
    }

    #[test]
    fn stale_thinking_is_recognised() {
        for message in ["The block is bound to a different conversation", "Invalid `signature` in `thinking` block"] {
            assert_eq!(Refusal::read(Some(400), message), Refusal { stale_thinking: true, ..Refusal::default() });
        }
    }
}
