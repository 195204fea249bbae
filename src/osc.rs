//! Open Sound Control over UDP. A message can set a value or fire an action, and can never name a file.

use std::{
    collections::VecDeque,
    net::{Ipv4Addr, SocketAddr, UdpSocket},
    sync::{Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use bevy::prelude::Resource;
use kinetarium_core::settings::Literal;
use rosc::{OscMessage, OscPacket, OscType};

use crate::{
    failure::{Failure, tell},
    scene::{Cue, Edit, Event, Refusal, Scene, schema::Kind, validate::change_errors},
    sim::Playback,
};

/// In bytes. This also bounds how deep bundles can nest.
const MAX_PACKET_BYTES: usize = 4096;
/// How many messages may wait. The rest of a flood is dropped.
const MAX_QUEUED: usize = 512;
/// How many messages are handled in one frame.
const MAX_PER_FRAME: usize = 24;
/// A refusal is logged no more often than this.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

/// Reads `PORT` or `ADDRESS:PORT`.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let address = text
        .parse()
        .or_else(|_| text.parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into()));
    address.map_err(|_| "expected a port such as 9000, or an address and a port such as 0.0.0.0:9000".into())
}

/// A request to change the scene.
#[derive(Debug, PartialEq)]
pub enum Switch {
    /// To the scene with this name or index.
    To(String),
    /// By this many places in the list. Zero restarts the scene.
    By(isize),
}

#[derive(Debug, PartialEq)]
enum Request {
    Edit(Edit),
    Switch(Switch),
    /// A controller's button was let go.
    Nothing,
}

#[derive(Resource)]
pub struct Listener {
    messages: Mutex<mpsc::Receiver<OscMessage>>,
    waiting: VecDeque<OscMessage>,
    last_warning: Option<Instant>,
}

impl Listener {
    pub fn open(address: SocketAddr) -> Result<Self, Failure> {
        let failed = |error| Failure::System(format!("cannot listen for OSC on {address}: {error}"));
        let socket = UdpSocket::bind(address).map_err(failed)?;
        let (sender, messages) = mpsc::sync_channel(MAX_QUEUED);
        tell(format_args!(
            "listening for OSC on {}",
            socket.local_addr().map_err(failed)?
        ));
        thread::spawn(move || {
            let mut bytes = [0; MAX_PACKET_BYTES + 1];
            loop {
                match socket.recv(&mut bytes) {
                    Ok(length) => {
                        for message in decode(&bytes[..length]) {
                            let _ = sender.try_send(message);
                        }
                    }
                    Err(_) => thread::sleep(Duration::from_millis(10)),
                }
            }
        });
        Ok(Self {
            messages: Mutex::new(messages),
            waiting: VecDeque::new(),
            last_warning: None,
        })
    }

    /// Applies the messages received, and stops at a change of scene, which it returns. The rest wait for the next call.
    pub fn answer(&mut self, playback: &mut Playback) -> Option<Switch> {
        for message in self.messages.get_mut().ok()?.try_iter().take(MAX_QUEUED) {
            // A value replaces an earlier one for the same address. Actions are all kept.
            self.waiting
                .retain(|earlier| earlier.addr != message.addr || message.addr.starts_with("/do/"));
            self.waiting.push_back(message);
        }
        self.waiting.drain(..self.waiting.len().saturating_sub(MAX_QUEUED));
        for _ in 0..MAX_PER_FRAME {
            match interpret(&self.waiting.pop_front()?, playback.scene()) {
                Ok(Request::Edit(edit)) => playback.edit(vec![edit]),
                Ok(Request::Switch(switch)) => return Some(switch),
                Ok(Request::Nothing) => {}
                Err(refusal) => self.complain(&refusal.0),
            }
        }
        None
    }

    pub fn complain(&mut self, reason: &str) {
        if self.last_warning.is_none_or(|then| then.elapsed() > WARNING_INTERVAL) {
            self.last_warning = Some(Instant::now());
            tell(format_args!(
                "warning: an OSC message is dropped: {}",
                reason.chars().take(300).collect::<String>().escape_debug()
            ));
        }
    }
}

/// The messages of a packet, in order. A bundle's time tag is ignored.
fn decode(bytes: &[u8]) -> Vec<OscMessage> {
    if bytes.len() > MAX_PACKET_BYTES {
        return Vec::new();
    }
    let Ok(Some((_, packet))) = std::panic::catch_unwind(|| rosc::decoder::decode_udp(bytes).ok()) else {
        return Vec::new();
    };
    let mut packets = vec![packet];
    let mut messages = Vec::new();
    while let Some(packet) = packets.pop() {
        match packet {
            OscPacket::Message(message) => messages.push(message),
            OscPacket::Bundle(bundle) => packets.extend(bundle.content.into_iter().rev()),
        }
    }
    messages
}

fn interpret(message: &OscMessage, scene: &Scene) -> Result<Request, Refusal> {
    let word = |argument: &OscType| match argument {
        OscType::Int(number) => Ok(number.to_string()),
        OscType::Long(number) => Ok(number.to_string()),
        OscType::Float(number) => Ok(number.to_string()),
        OscType::Double(number) => Ok(number.to_string()),
        OscType::Bool(flag) => Ok(u8::from(*flag).to_string()),
        OscType::String(text) => Ok(text.clone()),
        _ => Err(Refusal("its arguments must be numbers, words or true and false".into())),
    };
    let words = message
        .args
        .iter()
        .map(word)
        .collect::<Result<Vec<String>, Refusal>>()?;
    let keys: Vec<&str> = message.addr.split('/').skip(1).collect();
    let act = |name: &str| {
        Cue {
            r#do: Some(Event::Action { name: name.into() }),
            ..Cue::default()
        }
        .edit(scene)
        .map(Request::Edit)
    };
    match (&keys[..], &words[..]) {
        (["do", "action"], [name]) => act(name),
        (["do", "scene"], [name]) => Ok(Request::Switch(Switch::To(name.clone()))),
        (["do", ..], [level]) if level == "0" => Ok(Request::Nothing),
        (["do", "action", name], _) => act(name),
        (["do", "scene", name], _) => Ok(Request::Switch(Switch::To((*name).into()))),
        (["do", "next"], _) => Ok(Request::Switch(Switch::By(1))),
        (["do", "previous"], _) => Ok(Request::Switch(Switch::By(-1))),
        (["do", "restart"], _) => Ok(Request::Switch(Switch::By(0))),
        _ => setting(&keys.join("."), &words, scene).map(Request::Edit),
    }
}

/// Builds the edit that sets `path`. Only plain values are accepted, so a message cannot inject RON or name a file.
fn setting(path: &str, words: &[String], scene: &Scene) -> Result<Edit, Refusal> {
    let is_plain = |word: &String| {
        word.chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "#.-".contains(letter))
    };
    let to = match (scene.get(&scene.path(path)?)?.1.required().kind, words) {
        _ if !words.iter().all(is_plain) => None,
        (Kind::Bool, [level]) => level.parse::<f64>().ok().map(|level| (level >= 0.5).to_string()),
        (Kind::Number { whole: true }, [number]) => number.parse::<f64>().ok().map(|number| number.round().to_string()),
        (Kind::Number { .. } | Kind::Choice(_), [word]) => Some(word.clone()),
        (Kind::Color, [hex]) => Some(format!("\"{hex}\"")),
        (Kind::Vector { .. }, _) => Some(format!("({})", words.join(", "))),
        _ => None,
    };
    let to = to.ok_or_else(|| {
        Refusal(format!(
            "{path}: only one number, switch, vector, colour or choice can be set"
        ))
    })?;
    let cue = Cue {
        path: path.into(),
        to: Literal(to),
        ..Cue::default()
    };
    let edit = cue.edit(scene)?;
    let mut after = scene.without_cues();
    after.apply(edit.clone())?;
    change_errors(&after, &edit.path())
        .first()
        .map_or(Ok(edit), |error| Err(Refusal(error.to_string())))
}

#[cfg(test)]
mod tests {
    use kinetarium_solvers::random::Random;

    use super::*;
    use crate::scene::{Origin, Source};

    fn scene() -> Scene {
        let text = r#"(objects: {"wave": PendulumWave, "ball": Body, "her": Character, "sea": Fluid(blocks: [()], spacing: 0.2)}, actions: {"go": ()})"#;
        Source::from_text(Origin::Preset("test"), text.into()).unwrap().scene
    }

    fn ask(address: &str, arguments: &[OscType]) -> Result<Request, Refusal> {
        interpret(
            &OscMessage {
                addr: address.into(),
                args: arguments.into(),
            },
            &scene(),
        )
    }

    #[test]
    fn plain_values_are_set_as_the_command_line_would() {
        for (address, arguments, path, value) in [
            (
                "/wave/amplitude_deg",
                vec![15.1f32.into()],
                "wave.amplitude_deg",
                "15.1",
            ),
            ("/wave/count", vec![7.8f32.into()], "wave.count", "8"),
            ("/wave/show_rods", vec![0.into()], "wave.show_rods", "false"),
            ("/wave/motion", vec!["Exact".into()], "wave.motion", "Exact"),
            (
                "/gravity",
                vec![0.into(), (-2.5).into(), 1i64.into()],
                "gravity",
                "(0, -2.5, 1)",
            ),
            (
                "/look/background",
                vec!["#102030".into()],
                "look.background",
                "\"#102030\"",
            ),
        ] {
            let (path, value) = scene().assignment(path, value).unwrap();
            assert_eq!(ask(address, &arguments).unwrap(), Request::Edit(Edit::Set(path, value)));
        }
        assert_eq!(
            ask("/do/action/go", &[1.into()]).unwrap(),
            ask("/do/action", &["go".into()]).unwrap()
        );
        assert_eq!(ask("/do/next", &[0f32.into()]).unwrap(), Request::Nothing);
        assert_eq!(address("9000").unwrap().ip(), Ipv4Addr::LOCALHOST);
    }

    #[test]
    fn no_message_names_a_file_or_passes_a_limit() {
        for (address, argument) in [
            ("/her/model", "Cargo.toml".into()),
            ("/music/path", "Cargo.toml".into()),
            ("/ball/shape", "Mesh(path: \"a.obj\")".into()),
            ("/ball/shape", "Mesh".into()),
            ("/cues", "[]".into()),
            ("/tick_rate", 30.into()),
            ("/wave/amplitude_deg", f32::NAN.into()),
            ("/wave/amplitude_deg", 900.into()),
            ("/sea/spacing", 0.001.into()),
            ("/do/action", "stop".into()),
            ("", OscType::Nil),
            ("/", 1.into()),
        ] {
            assert!(ask(address, &[argument]).is_err(), "{address}");
        }
    }

    #[test]
    fn a_damaged_packet_is_dropped_or_understood() {
        let message = OscMessage {
            addr: "/wave/glow".into(),
            args: vec![2f32.into()],
        };
        let bundle = rosc::OscBundle {
            timetag: (0, 1).into(),
            content: vec![OscPacket::Message(message.clone()); 2],
        };
        let whole = rosc::encoder::encode(&OscPacket::Bundle(bundle)).unwrap();
        let mut random = Random::new(60);
        let scene = scene();
        assert_eq!(decode(&whole), [message.clone(), message]);
        for _ in 0..3000 {
            let mut bytes = whole[..=random.below(whole.len())].to_vec();
            let place = random.below(bytes.len());
            bytes[place] = random.bits() as u8;
            for request in decode(&bytes)
                .iter()
                .filter_map(|message| interpret(message, &scene).ok())
            {
                assert!(matches!(request, Request::Edit(edit) if edit.path().to_string() == "wave.glow"));
            }
        }
    }
}
