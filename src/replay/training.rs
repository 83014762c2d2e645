//! Examples for training the scorer that decides which passages stay in view.

use super::import;
use crate::base::error::Result;
use crate::base::terms;
use crate::formats::head::Head;
use crate::recall::archive::Archive;
use crate::retention::examples;
pub use crate::retention::examples::{Example, feature_names};

/// The examples in a transcript of any kind that [`replay`](crate::replay()) reads.
pub fn examples(transcript: &str) -> Result<Vec<Example>> {
    let transcript = import::read(transcript, None, &Default::default())?;
    let archive = Archive::of(transcript.messages.iter().map(|message| &**message).enumerate());
    let mut prompt = Vec::new();
    terms::collect(&Head::read(transcript.format, transcript.head)?.system_prompt(transcript.format), &mut prompt);
    Ok(examples::of(&archive, &prompt))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_term_is_needed_only_if_an_action_uses_it_before_anything_shows_it_again() {
        let needs = |between: &str| {
            let mut history = vec![json!({"role": "user", "content": "Fix the build."})];
            for turn in 0..19 {
                let input = if turn == 9 { json!({"text": "retry_limit backoff_base"}) } else { json!({}) };
                let output = match turn {
                    0 => "retry_limit\nbackoff_base\nunused_name",
                    7 => between,
                    _ => "ok",
                };
                let call = json!({"type": "tool_use", "id": turn.to_string(), "name": "Bash", "input": input});
                let result = json!({"type": "tool_result", "tool_use_id": turn.to_string(), "content": output});
                history.push(json!({"role": "assistant", "content": [call]}));
                history.push(json!({"role": "user", "content": [result]}));
            }
            let found = examples(&json!(history).to_string()).unwrap();
            assert!(found.iter().all(|example| example.features.len() == feature_names().len()));
            Vec::from_iter(found.iter().map(|example| example.need))
        };
        assert_eq!(needs("ok"), [0.5, 0.5, 0.0]);
        assert_eq!(needs("backoff_base"), [1.0, 0.0, 0.0]);
    }
}
