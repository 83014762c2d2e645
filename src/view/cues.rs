//! What a few of its words tell of something that was said. They are only hints, since no list has every language.

use crate::base::words;

const GREETINGS: &str = "hi hello hey hiya good greetings hallo guten moin hola buenos buenas bonjour salut ciao olá Olá oi \
    hej merhaba привет Привет здравствуйте Здравствуйте こんにちは こんばんは 你好 您好 안녕 안녕하세요 مرحبا नमस्ते";
const RULES: &str = "never always must don only remember nie niemals immer jamais toujours nunca siempre sempre \
    никогда всегда 永 禁 勿 絶 절";
const CORRECTIONS: &str = "no actually instead rather sorry oops meant wait correction nein doch lieber stattdessen non \
    plutôt mejor não nee nej hayır нет вместо لا नहीं 不 改 違 아니";
/// An assistant uses "no" and "wait" in every other reply, so it takes something back only with one of these.
const RETRACTIONS: &str = "actually instead sorry apologise oops meant correction mistake wrong stattdessen entschuldigung \
    plutôt désolé disculpa perdón desculpe scusa вместо извините آسف 歉 錯 错 誤 訂 죄";
const DOUBTS: &str = "sure really wrong better sicher wirklich sûr vraiment seguro certeza уверен 确 確";
const THE_SPEAKER: &str = "i my me we our ich mein meine je j mon ma mes yo soy mi tengo sou meu minha sono mio \
    я меня мой моя 我 私 僕 저 제 أنا मैं मेरा मेरी मुझे";

const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];
const SENTENCE_ENDS: &str = "\n.!?。！？؟।";
const CLAUSE_ENDS: &str = "\n.!?。！？؟।,，、،";

/// The stems of some words that say the same about a text.
pub(crate) struct Cue(Vec<u32>);

impl Cue {
    pub(crate) fn of_a_rule() -> Self {
        Self(words::stems(RULES))
    }

    pub(crate) fn of_a_correction() -> Self {
        Self(words::stems(CORRECTIONS))
    }

    pub(crate) fn of_a_retraction() -> Self {
        Self(words::stems(RETRACTIONS))
    }

    pub(crate) fn of_a_doubt() -> Self {
        Self(words::stems(DOUBTS))
    }

    pub(crate) fn of_the_speaker() -> Self {
        Self(words::stems(THE_SPEAKER))
    }

    pub(crate) fn is_among(&self, stems: &[u32]) -> bool {
        stems.iter().any(|stem| self.0.contains(stem))
    }
}

pub(crate) fn opens_with_a_greeting(text: &str) -> bool {
    let mut words = text.split(|letter| " \n,.!?¡、。，！".contains(letter));
    words.find(|word| !word.is_empty()).is_some_and(|first| words::is_among(first, GREETINGS))
}

pub(crate) fn is_a_question(text: &str) -> bool {
    text.contains(QUESTION_MARKS)
}

/// The last question in a text that also says something else.
pub(crate) fn last_question(text: &str) -> Option<&str> {
    let last = pieces(text, SENTENCE_ENDS).rfind(|sentence| is_a_question(sentence));
    last.filter(|last| last.len() < text.trim_ascii_end().len())
}

/// Whether someone says something about themselves, even within a greeting or ahead of a question.
pub(crate) fn tells_of_the_speaker(text: &str, speaker: &Cue) -> bool {
    pieces(text, CLAUSE_ENDS).any(|clause| !is_a_question(clause) && speaker.is_among(&words::stems(clause)))
}

fn pieces<'a>(text: &'a str, ends: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
    text.split_inclusive(|letter| ends.contains(letter))
}
