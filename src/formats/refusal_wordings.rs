//! The words in which servers refuse a request.
//!
//! A wording matches whole words, whatever their case and the punctuation between them. `$window`, `$input`, `$output`,
//! `$bytes` and `$megabytes` each stand for a number. The comment above a wording names its server and its source:
//!
//! - pi: `overflow.js` in `@earendil-works/pi-ai` 1.11.0.
//! - LiteLLM: `exception_mapping_utils.py` in `litellm` 1.115.1.
//! - quoted: the message as public repositories and their bug reports quote it.

/// The request has more tokens than the model takes.
pub(super) const OVERFLOW: &[&str] = &[
    // Anthropic, Fireworks and Ollama's cloud (pi, LiteLLM).
    "prompt is too long",
    // Anthropic, counting the output limit (quoted).
    "exceed context limit: $input + $output > $window",
    "exceed context limit",
    // OpenAI and Azure (pi, LiteLLM).
    "context_length_exceeded",
    "exceeds the context window",
    "input tokens exceed the configured limit",
    // OpenAI, Azure, DeepSeek, OpenRouter, vLLM, SGLang and Mistral (pi, LiteLLM).
    "maximum context length",
    // vLLM (quoted).
    "context length is only $window tokens",
    "(length $input) is longer than the maximum model length of $window",
    "(total length $input) is too long to fit into the model (context length $window",
    // Snowflake Cortex (quoted).
    "max tokens of $window exceeded",
    // Gemini (pi, LiteLLM).
    "exceeds the maximum number of tokens allowed",
    // Vertex AI (quoted).
    "input token count is $input but model only supports up to $window",
    // Bedrock (pi, LiteLLM).
    "input is too long",
    "too many input tokens",
    // Bedrock, for Nova (quoted).
    "number of input tokens exceeds maximum length",
    // Bedrock and Cohere (LiteLLM).
    "too many tokens",
    // SGLang and Together (pi, LiteLLM).
    "is longer than the model's context length",
    // SGLang (quoted).
    "$input tokens) exceeds the maximum allowed length ($window tokens",
    // TGI and Together (LiteLLM).
    "`inputs` tokens + `max_new_tokens` must be <= $window",
    // TGI (quoted).
    "`inputs` must have less than $window tokens",
    // llama.cpp (pi, quoted).
    "exceeds the available context size",
    "exceed_context_size_error",
    "context size has been exceeded",
    // llama-cpp-python (quoted).
    "requested tokens ($input) exceed context window of $window",
    // watsonx (quoted).
    "cannot exceed the total tokens limit $window",
    // Cloudflare, with status 413 (quoted).
    "exceeded this model context window limit ($window",
    // DeepInfra (quoted).
    "exceeds maximum input length",
    // Volcengine (quoted).
    "exceed max message tokens",
    // Ollama and Zhipu (pi).
    "prompt too long",
    // Ollama (quoted).
    "input length exceeds the context length",
    // LM Studio (pi, quoted).
    "greater than the context length",
    "keep the first $input tokens when context",
    // Groq and Cerebras (pi, LiteLLM).
    "reduce the length of the messages",
    "current length is $input while limit is $window",
    // xAI (pi).
    "maximum prompt length",
    // OpenRouter, for Poolside (pi).
    "exceeds the maximum allowed input length",
    // DashScope (pi).
    "range of input length should be",
    // Moonshot (pi).
    "exceeded model token limit",
    // Zhipu (pi).
    "prompt exceeds max length",
    // MiniMax (pi).
    "context window exceeds limit",
    // GitHub Copilot (pi).
    "prompt token count of $input exceeds the limit of $window",
    // DS4 (pi).
    "prompt has $input tokens, but the configured context size is $window",
    // LiteLLM's own gateway, and Zhipu (pi).
    "context window exceeded",
    "ContextWindowExceededError",
    // Servers that the sources do not name (pi, LiteLLM).
    "token limit exceeded",
    "model's maximum context limit",
    "maximum input length is $window tokens",
    "input too long: $input input tokens, limit is $window",
];

/// Where the figures stand in an overflow whose wording above has none. A lower bound ("at least") is not a size.
pub(super) const FIGURES: &[&str] = &[
    // Anthropic (pi) and Fireworks (quoted).
    "too long: $input",
    "tokens > $window maximum",
    "maximum context length: $window",
    // OpenAI, Azure, DeepSeek and vLLM (quoted).
    "context length is $window",
    "configured limit of $window",
    "resulted in $input tokens",
    "$input in the messages, $output in the completion",
    "is too large: $output",
    "request has $input input tokens",
    "requested $output output tokens",
    // Gemini (pi).
    "input token count ($input)",
    "tokens allowed ($window)",
    // SGLang, Together, LM Studio and compatible gateways (pi, quoted).
    "context length of $window",
    "context length of only $window",
    "model's context length ($window",
    "input ($input tokens)",
    "input length ($input) exceeds",
    "$input tokens from the input messages and $output tokens for the completion",
    // TGI (quoted).
    "given: $input",
    "`inputs` tokens and $output `max_new_tokens`",
    // llama.cpp (quoted).
    "n_ctx: $window",
    "n_prompt_tokens: $input",
    "available context size ($window",
    // xAI (pi).
    "prompt length is $window",
    "request contains $input tokens",
    // Mistral (pi).
    "prompt contains $input tokens",
    "model with $window maximum context length",
    // OpenRouter, for Poolside (pi).
    "allowed input length of $window",
    // DashScope (pi).
    "input length should be [1, $window]",
    // Moonshot (pi).
    "model token limit: $window",
    // Cohere (quoted).
    "in the prompt cannot exceed $window",
    // GitHub Models, with status 413 (quoted).
    "max size: $window tokens",
];

/// The request's body has more bytes than the server takes.
pub(super) const TOO_MANY_BYTES: &[&str] = &[
    // Anthropic (pi).
    "request_too_large",
    "request exceeds the maximum size",
    // Gemini and Vertex AI (LiteLLM).
    "request payload size exceeds the limit: $bytes bytes",
    "request payload size exceeds",
    // OpenCode (pi).
    "body exceeds $bytes bytes",
    // Proxies give HTTP's names for status 413, and an SDK may keep only its text (RFC 2616, 7231 and 9110).
    "request entity too large",
    "payload too large",
    "content too large",
];

/// Where the cap stands in a refusal of too many bytes. These are common turns of phrase, and of no one server.
pub(super) const BYTE_FIGURES: &[&str] = &[
    "limit of $bytes bytes",
    "limit is $bytes bytes",
    "maximum size of $bytes bytes",
    "limit of $megabytes MB",
    "limit is $megabytes MB",
    "maximum size of $megabytes MB",
];

/// Thinking in the request was made under another prefix (Anthropic's documentation).
pub(super) const STALE_THINKING: &[&str] = &["bound to a different conversation", "invalid `signature` in `thinking`"];

/// The server objects to cache markers. Most name the field, and the last wording is Bedrock's (quoted).
pub(super) const MARKERS: &[&str] =
    &["cache_control", "cachePoint", "cache point", "prompt_cache_breakpoint", "did not allow prompt caching"];

/// These refusals may speak of too many tokens, but a smaller window is no cure (pi, LiteLLM).
pub(super) const QUOTA: &[&str] = &[
    "quota",
    "quotas",
    "billing",
    "rate limit",
    "rate limits",
    "rate limited",
    "RateLimitError",
    "too many requests",
    "per minute",
    "per hour",
    "per day",
    "throttling",
    "ThrottlingException",
    "please wait",
];
