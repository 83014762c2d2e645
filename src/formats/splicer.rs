//! Passing the bodies of several responses to a client as the body of one.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::framing::{DONE, Framing};
use super::replies::{Replies, Screen, Verdict};
use super::stream::failure_in;
use crate::base::json::{self, string};
use crate::model::format::Format;
use crate::model::reference::RECALL_TOOL;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    Reading,
    /// The response's last event has come, and is held.
    Over,
    /// The client has had the end of its reply.
    Closed,
}

/// Turns what a provider sends into what the client may see. An event that needs no change goes on byte for byte, and
/// only the events that end a response are held back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Splicer {
    format: Format,
    framing: Option<Framing>,
    stage: Stage,
    screen: Screen,
    /// The start of a frame whose end has yet to come.
    begun: String,
    held: Vec<String>,
    has_written: bool,
}

impl Splicer {
    pub(crate) fn new(format: Format, screen: Screen) -> Self {
        let (begun, held) = Default::default();
        Self { format, framing: None, stage: Stage::Reading, screen, begun, held, has_written: false }
    }

    /// Takes the next piece of a response's body, and returns what the client can be given now.
    pub fn pass(&mut self, text: &str) -> String {
        if self.stage == Stage::Closed {
            return if self.framing == Some(Framing::Events) { text.into() } else { String::new() };
        }
        self.begun.push_str(text);
        self.framing = self.framing.or_else(|| Framing::of(&self.begun));
        let Some(framing) = self.framing.filter(|_| text.contains(['\n', '}'])) else { return String::new() };
        let (mut unread, mut shown) = (std::mem::take(&mut self.begun), String::new());
        let mut rest = unread.as_str();
        while let Some((frame, after)) = framing.split(rest) {
            self.screen_frame(framing, frame, &mut shown);
            rest = after;
        }
        unread.drain(..unread.len() - rest.len());
        self.begun = unread;
        shown
    }

    /// Whether the response's last event has come, so that there is no need to wait for the end of its body.
    pub fn is_over(&self) -> bool {
        self.stage == Stage::Over
    }

    /// The end of the client's stream, if the request for the rest of its reply has failed with this body or message.
    pub fn fail(&mut self, body: &str) -> String {
        let given = body.parse::<Value>().unwrap_or_default();
        let error = json::first(&given, &["/error", "/0/error"]).filter(|error| error.is_object()).cloned();
        let error = error.unwrap_or_else(|| json!({"type": "api_error", "message": body}));
        let event = self.replies().error_event(&self.screen, &error);
        let name = event["type"].as_str().map(|name| ["event: ", name].concat()).unwrap_or_default();
        let mut shown = String::new();
        self.write(&self.framing.unwrap_or(Framing::Whole).rewrite(&name, &event), &mut shown);
        self.finish(shown)
    }

    pub(crate) fn replies(&self) -> &'static dyn Replies {
        self.format.replies().expect("a relay begins only in a format that has replies")
    }

    pub(crate) fn has_written(&self) -> bool {
        self.has_written
    }

    /// Whether the client has seen any content of the response that is being read.
    pub(crate) fn has_shown_content(&self) -> bool {
        self.screen.shown > self.screen.shown_earlier || self.screen.has_text && !self.screen.owes_break
    }

    fn screen_frame(&mut self, framing: Framing, frame: &str, shown: &mut String) {
        let event = framing.read(frame);
        let mut screened = event.clone();
        let verdict = self.replies().screen(&mut self.screen, &mut screened);
        let frame = if screened == event { frame.to_owned() } else { framing.rewrite(frame, &screened) };
        match if failure_in(&event).is_some() { Verdict::Last } else { verdict } {
            Verdict::Hide => {}
            Verdict::Pass if self.held.is_empty() => self.write(&frame, shown),
            Verdict::Pass | Verdict::Hold => self.held.push(frame),
            Verdict::Last => {
                self.held.push(frame);
                self.stage = Stage::Over;
            }
        }
    }

    fn write(&mut self, frame: &str, shown: &mut String) {
        if self.framing == Some(Framing::List) {
            shown.push_str(if self.has_written { ",\r\n" } else { "[" });
        }
        self.has_written = true;
        shown.push_str(frame);
    }

    /// Screens a last event that lacks its blank line. Anything else that is left over is not an event.
    fn take_rest(&mut self) -> String {
        let (rest, mut shown) = (std::mem::take(&mut self.begun), String::new());
        match self.framing {
            Some(Framing::Events) if self.stage == Stage::Reading && !Framing::Events.read(&rest).is_null() => {
                self.screen_frame(Framing::Events, &[rest.trim_end(), "\n\n"].concat(), &mut shown);
            }
            _ => self.begun = rest,
        }
        shown
    }

    /// Ends a response after which the model is asked again. Returns what the client still has to see of it.
    pub(crate) fn reopen(&mut self) -> String {
        let mut shown = self.take_rest();
        let framing = self.framing.unwrap_or(Framing::Whole);
        for frame in std::mem::take(&mut self.held) {
            let mut event = framing.read(&frame);
            if self.replies().reopen(&mut event) {
                self.write(&framing.rewrite(&frame, &event), &mut shown);
            }
        }
        if self.has_written || framing == Framing::Whole {
            self.screen.begin_sequel();
        }
        self.screen.hidden.clear();
        (self.begun, self.stage) = (String::new(), Stage::Reading);
        shown
    }

    /// Ends the client's reply, which as a whole is `joined`. `response` is the last response as the provider gave it.
    pub(crate) fn close(&mut self, response: &Value, joined: &Value) -> String {
        let mut shown = self.take_rest();
        let framing = self.framing.unwrap_or(Framing::Whole);
        for frame in std::mem::take(&mut self.held) {
            let mut event = framing.read(&frame);
            if event.is_object() && self.screen.is_spliced() {
                self.replies().close(&mut self.screen, &mut event, joined);
                self.write(&framing.rewrite(&frame, &event), &mut shown);
            } else {
                self.write(&frame, &mut shown);
            }
        }
        let rest = std::mem::take(&mut self.begun);
        match framing {
            Framing::Whole if joined != response => shown = json::write(joined),
            Framing::Events if self.stage == Stage::Reading && self.may_hold_a_hidden_call(&rest) => {}
            Framing::Whole | Framing::Events => shown.push_str(&rest),
            // A list that was cut off stays open, so that the client does not take it for the whole reply.
            Framing::List if !rest.trim_end().ends_with(']') && self.stage == Stage::Reading => {
                self.stage = Stage::Closed;
                return shown;
            }
            Framing::List => {}
        }
        self.finish(shown)
    }

    /// Whether the text after a stream's last whole frame must be kept from the client.
    fn may_hold_a_hidden_call(&self, rest: &str) -> bool {
        let is_cut_off = !rest.trim_end().ends_with(DONE);
        self.screen.hides_calls && rest.contains("data:") && (is_cut_off || rest.contains(RECALL_TOOL))
    }

    fn finish(&mut self, mut shown: String) -> String {
        if self.framing == Some(Framing::List) {
            shown.push_str(if self.has_written { "]" } else { "[]" });
        }
        self.stage = Stage::Closed;
        shown
    }

    /// Reads the whole body of a response, streamed or not.
    pub(crate) fn read(&self, body: &str) -> Received {
        let framing = Framing::of(body).unwrap_or(Framing::Whole);
        let events = framing.events(body);
        let (failure, is_done) = (events.iter().find_map(failure_in), events.iter().any(|event| *event == DONE));
        let response = match framing {
            Framing::Whole => events.into_iter().next().unwrap_or_default(),
            Framing::Events | Framing::List => self.replies().assemble(events),
        };
        let has_ended = framing == Framing::Whole
            || is_done
            || !string(json::at(&response, self.replies().stop_reason())).is_empty();
        let is_whole = has_ended && self.format.dialect().read_answer(&response).is_some_and(|answer| !answer.cut_off);
        Received { is_whole: is_whole && failure.is_none(), response, failure }
    }
}

/// A response as the provider gave it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Received {
    pub response: Value,
    /// The text of an error in it.
    pub failure: Option<String>,
    /// The model ended it of its own accord, so its calls are complete.
    pub is_whole: bool,
}
