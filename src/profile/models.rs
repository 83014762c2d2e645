//! The table of models. A version newer than any listed takes after the newest of its family.

use super::{Binding, Caching, MINUTE, Profile, Provider};
use crate::tokens::ImageCost;

/// A model that we know nothing about: a modest window, and a cache that is worth keeping.
const UNKNOWN: Profile = Profile {
    provider: Provider::Other,
    known: false,
    window: 32_000,
    max_input: u32::MAX,
    read_price: 0.1,
    write_price: 1.0,
    output_price: 5.0,
    caching: Caching::Prefix,
    ttl: 10 * MINUTE,
    long_ttl: None,
    min_cached: 1_024,
    binding: Binding::Free,
    keeps_thinking: true,
    token_rate: 1.0,
    images: ImageCost::Patches { side: 28, most: 4_784 },
    max_bytes: 20_000_000,
    max_media: 100,
};

const CLAUDE: Profile = Profile {
    provider: Provider::Anthropic,
    known: true,
    window: 200_000,
    write_price: 1.25,
    caching: Caching::Markers,
    ttl: 5 * MINUTE,
    long_ttl: Some((60 * MINUTE, 2.0)),
    keeps_thinking: false,
    token_rate: 1.1,
    images: ImageCost::Patches { side: 28, most: 1_568 },
    max_bytes: 32_000_000,
    ..UNKNOWN
};
const CLAUDE_4_6: Profile = Profile { window: 1_000_000, keeps_thinking: true, max_media: 600, ..CLAUDE };
const CLAUDE_4_7: Profile = Profile { token_rate: 1.4, images: UNKNOWN.images, ..CLAUDE_4_6 };
const CLAUDE_5_5: Profile = Profile { binding: Binding::Rejected, min_cached: 512, read_price: 0.05, ..CLAUDE_4_7 };
/// Whatever answers in Anthropic's format under a name that we do not know gets the strictest rules.
pub(super) const UNKNOWN_CLAUDE: Profile =
    Profile { known: false, binding: Binding::Rejected, keeps_thinking: true, images: UNKNOWN.images, ..CLAUDE };

const GPT: Profile = Profile {
    provider: Provider::Openai,
    known: true,
    window: 128_000,
    read_price: 0.5,
    output_price: 4.0,
    keeps_thinking: false,
    images: ImageCost::Tiles { base: 85, tile: 170 },
    max_bytes: 50_000_000,
    max_media: 500,
    ..UNKNOWN
};
const GPT_5: Profile = Profile {
    window: 400_000,
    max_input: 272_000,
    read_price: 0.1,
    output_price: 8.0,
    images: ImageCost::Tiles { base: 70, tile: 140 },
    ..GPT
};
const GPT_5_6: Profile = Profile {
    window: 1_050_000,
    max_input: 922_000,
    write_price: 1.25,
    caching: Caching::Ends,
    ttl: 30 * MINUTE,
    keeps_thinking: true,
    images: ImageCost::Patches { side: 32, most: 1 << 20 },
    ..GPT_5
};

const GEMINI: Profile = Profile {
    provider: Provider::Google,
    known: true,
    window: 1_048_576,
    read_price: 0.25,
    output_price: 8.0,
    min_cached: 2_048,
    images: ImageCost::Flat(2_048),
    max_media: 3_000,
    ..UNKNOWN
};
const GEMINI_3: Profile = Profile { read_price: 0.1, min_cached: 4_096, images: ImageCost::Flat(1_120), ..GEMINI };

/// The family's word in a name, the version (times ten) from which a row holds, and the profile. The first match wins.
const MODELS: &[(&str, u32, Profile)] = &[
    ("fable", 51, Profile { read_price: 0.025, ..CLAUDE_5_5 }),
    ("fable", 0, Profile { min_cached: 512, ..CLAUDE_4_7 }),
    ("mythos", 51, Profile { read_price: 0.025, ..CLAUDE_5_5 }),
    ("mythos", 0, Profile { min_cached: 512, ..CLAUDE_4_7 }),
    ("opus", 55, CLAUDE_5_5),
    ("opus", 50, Profile { min_cached: 512, ..CLAUDE_4_7 }),
    ("opus", 48, CLAUDE_4_7),
    ("opus", 47, Profile { min_cached: 2_048, ..CLAUDE_4_7 }),
    ("opus", 46, Profile { min_cached: 4_096, ..CLAUDE_4_6 }),
    ("opus", 45, Profile { min_cached: 4_096, keeps_thinking: true, ..CLAUDE }),
    ("opus", 30, CLAUDE),
    ("sonnet", 55, CLAUDE_5_5),
    ("sonnet", 50, CLAUDE_4_7),
    ("sonnet", 46, CLAUDE_4_6),
    ("sonnet", 30, CLAUDE),
    ("haiku", 55, Profile { read_price: 0.1, ..CLAUDE_5_5 }),
    ("haiku", 30, Profile { min_cached: 4_096, ..CLAUDE }),
    ("claude", 0, UNKNOWN_CLAUDE),
    ("gpt-oss", 0, Profile { known: true, window: 128_000, ..UNKNOWN }),
    ("gpt", 62, Profile { read_price: 0.05, binding: Binding::Withheld, ..GPT_5_6 }),
    ("gpt", 61, Profile { read_price: 0.05, ..GPT_5_6 }),
    ("gpt", 56, GPT_5_6),
    ("gpt", 55, Profile { images: ImageCost::Patches { side: 32, most: 10_000 }, ..GPT_5 }),
    ("gpt", 52, Profile { images: ImageCost::Patches { side: 32, most: 2_500 }, ..GPT_5 }),
    ("gpt", 50, GPT_5),
    ("gpt-4.1", 0, Profile { window: 1_000_000, read_price: 0.25, ..GPT }),
    ("gpt-4o-mini", 0, Profile { images: ImageCost::Tiles { base: 2_833, tile: 5_667 }, ..GPT }),
    ("gpt-4o", 0, GPT),
    ("gpt-4-turbo", 0, Profile { caching: Caching::None, ..GPT }),
    ("gemini", 40, Profile { read_price: 0.05, ..GEMINI_3 }),
    ("gemini", 30, GEMINI_3),
    ("gemini", 25, Profile { read_price: 0.1, ..GEMINI }),
    ("gemini", 0, GEMINI),
    (
        "deepseek",
        0,
        Profile { known: true, window: 128_000, read_price: 0.03, caching: Caching::Ends, min_cached: 64, ..UNKNOWN },
    ),
];

const O_SERIES: Profile =
    Profile { window: 200_000, read_price: 0.25, images: ImageCost::Tiles { base: 75, tile: 150 }, ..GPT };

pub(super) fn lookup(model: &str) -> Profile {
    let lower = model.to_ascii_lowercase();
    let name = lower.rsplit('/').next().unwrap_or_default();
    if matches!(name.split('-').next(), Some("o1" | "o3" | "o4")) {
        return O_SERIES;
    }
    let version = version(name);
    let row = MODELS.iter().find(|(family, from, _)| name.contains(family) && version >= *from);
    row.map_or(UNKNOWN, |(_, _, profile)| *profile)
}

/// 45 for `claude-sonnet-4-5-20250929` and `gpt-4.5`; 40 for `claude-sonnet-4-20250514`.
fn version(name: &str) -> u32 {
    let digit = |word: &str| word.parse::<u32>().ok().filter(|_| word.len() == 1);
    let mut words = name.split(['-', '.', '@', ':', '_']).map(digit).skip_while(Option::is_none);
    10 * words.next().flatten().unwrap_or_default() + words.next().flatten().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_gateways_spell_them() {
        assert_eq!(lookup("us.anthropic.claude-sonnet-4-20250514-v1:0"), CLAUDE);
        assert_eq!(lookup("claude-3-5-sonnet@20240620"), CLAUDE);
        assert_eq!(lookup("anthropic/claude-opus-5.6"), CLAUDE_5_5);
        assert_eq!(lookup("gpt-5-2025-08-07"), GPT_5);
        assert_eq!(lookup("models/gemini-3-flash-preview"), GEMINI_3);
        assert_eq!(lookup("o3-mini"), O_SERIES);
        assert_eq!(lookup("claude-next"), UNKNOWN_CLAUDE);
        assert_eq!(lookup("my-model"), UNKNOWN);
    }
}
