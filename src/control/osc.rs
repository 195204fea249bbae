//! Open Sound Control over UDP. A message can set a value or fire an action, and can never name a file.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use kinetarium_core::settings::Literal;
use rosc::{OscMessage, OscPacket, OscType};

use super::{
    Switch,
    inbox::{Address, Inbox, number},
};
use crate::{
    failure::{Failure, tell},
    scene::{Color, Cue, Edit, Event, Refusal, Scene, schema::Kind, validate::change_errors},
};

/// The most that UDP carries.
const MAX_PACKET_BYTES: usize = 65_536;
/// Bundles are read by recursion, and a packet has room for 3,276 of them within each other.
const STACK_BYTES: usize = 32 << 20;
/// A message with a longer address, or with more arguments, is dropped.
const MAX_ADDRESS_BYTES: usize = 1024;
const MAX_ARGUMENTS: usize = 64;

/// Reads `PORT` or `ADDRESS:PORT`.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    let address = text
        .parse()
        .or_else(|_| text.parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into()));
    address.map_err(|_| "expected a port such as 9000, or an address and a port such as 0.0.0.0:9000".into())
}

#[derive(Debug, PartialEq)]
pub enum Request {
    Edit(Edit),
    Switch(Switch),
    /// The value is as it was, or a button was let go.
    Nothing,
}

/// Puts what arrives at `address` into the inbox. This machine is listened to under both of its names, since some
/// senders take `localhost` for `::1`.
pub fn listen(address: SocketAddr, inbox: &Arc<Inbox>) -> Result<SocketAddr, Failure> {
    let failed = |error| Failure::System(format!("cannot listen for OSC on {address}: {error}"));
    let socket = UdpSocket::bind(address).map_err(failed)?;
    let bound = socket.local_addr().map_err(failed)?;
    let is_local = [Ipv4Addr::LOCALHOST, Ipv4Addr::UNSPECIFIED]
        .iter()
        .any(|own| address.ip() == *own);
    // A machine with no IPv6 has no such senders.
    let twin = is_local
        .then(|| UdpSocket::bind((Ipv6Addr::LOCALHOST, bound.port())).ok())
        .flatten();
    for socket in [socket].into_iter().chain(twin) {
        receive(socket, Arc::clone(inbox)).map_err(failed)?;
    }
    tell(format_args!("listening for OSC on {bound}"));
    Ok(bound)
}

fn receive(socket: UdpSocket, inbox: Arc<Inbox>) -> io::Result<()> {
    let mut bytes = vec![0; MAX_PACKET_BYTES];
    let work = move || {
        loop {
            let Ok(length) = socket.recv(&mut bytes) else {
                thread::sleep(Duration::from_millis(10));
                continue;
            };
            for OscMessage { addr, args } in decode(&bytes[..length]) {
                if addr.len() <= MAX_ADDRESS_BYTES && args.len() <= MAX_ARGUMENTS {
                    inbox.post(Address::Osc(addr), args, Instant::now());
                }
            }
        }
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)
}

/// The messages of a packet, in order. A bundle's time tag is ignored.
fn decode(bytes: &[u8]) -> Vec<OscMessage> {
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

pub fn interpret(address: &str, arguments: &[OscType], scene: &Scene) -> Result<Request, Refusal> {
    let word = |argument: &OscType| match argument {
        OscType::Int(number) => Ok(number.to_string()),
        OscType::Long(number) => Ok(number.to_string()),
        OscType::Float(number) => Ok(number.to_string()),
        OscType::Double(number) => Ok(number.to_string()),
        OscType::Bool(flag) => Ok(u8::from(*flag).to_string()),
        OscType::String(text) => Ok(text.clone()),
        OscType::Color(color) => Ok(Color([color.red, color.green, color.blue]).to_string()),
        _ => Err(Refusal(
            "its arguments must be numbers, words, colours or true and false".into(),
        )),
    };
    // Impulse and Nil say only that something has happened.
    let words = arguments
        .iter()
        .filter(|argument| !matches!(argument, OscType::Inf | OscType::Nil))
        .map(word)
        .collect::<Result<Vec<String>, Refusal>>()?;
    let keys: Vec<&str> = address.split('/').skip(1).collect();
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
        _ => setting(&keys.join("."), &words, arguments, scene).map_err(|refusal| {
            match address.contains(['*', '?', '[', '{']) {
                true => Refusal(format!(
                    "{address}: wildcards are not supported; send each address by itself"
                )),
                false => refusal,
            }
        }),
    }
}

/// Red, green, blue and perhaps alpha: floats from 0 to 1, or whole numbers from 0 to 255.
fn color(arguments: &[OscType]) -> Option<Color> {
    let level = |argument: &OscType| {
        let scale = if matches!(argument, OscType::Int(_) | OscType::Long(_)) {
            1.0
        } else {
            255.0
        };
        Some((number(argument)? * scale).round())
            .filter(|level| (0.0..=255.0).contains(level))
            .map(|level| level as u8)
    };
    let ([red, green, blue] | [red, green, blue, _]) = arguments else {
        return None;
    };
    Some(Color([level(red)?, level(green)?, level(blue)?]))
}

/// Builds the edit that sets `path`. Only plain values are accepted, so a message cannot inject RON or name a file.
fn setting(path: &str, words: &[String], arguments: &[OscType], scene: &Scene) -> Result<Request, Refusal> {
    let is_plain = |word: &String| {
        word.chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "#.-".contains(letter))
    };
    let (current, slot) = scene.get(&scene.path(path)?)?;
    let to = match (slot.required().kind, words) {
        _ if !words.iter().all(is_plain) => None,
        (Kind::Bool, [level]) => level.parse::<f64>().ok().map(|level| (level >= 0.5).to_string()),
        (Kind::Number { whole: true }, [number]) => number.parse::<f64>().ok().map(|number| number.round().to_string()),
        (Kind::Number { .. } | Kind::Choice(_), [word]) => Some(word.clone()),
        (Kind::Color, [hex]) => Some(format!("\"{hex}\"")),
        (Kind::Color, _) => color(arguments).map(|color| format!("\"{color}\"")),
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
    if matches!(&edit, Edit::Set(_, value) if *value == current) {
        return Ok(Request::Nothing);
    }
    let mut after = scene.without_cues();
    after.apply(edit.clone())?;
    change_errors(&after, &edit.path())
        .first()
        .map_or(Ok(Request::Edit(edit)), |error| Err(Refusal(error.to_string())))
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
        interpret(address, arguments, &scene())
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
    fn triggers_and_colours_are_taken_as_senders_write_them() {
        for trigger in [OscType::Inf, OscType::Nil, true.into()] {
            assert_eq!(ask("/do/next", &[trigger]).unwrap(), Request::Switch(Switch::By(1)));
        }
        let packed = rosc::OscColor {
            red: 255,
            green: 51,
            blue: 0,
            alpha: 255,
        };
        let forms: [&[OscType]; 4] = [
            &[OscType::Color(packed)],
            &[1f32.into(), 0.2f32.into(), 0f32.into()],
            &[1f32.into(), 0.2f32.into(), 0f32.into(), 1f32.into()],
            &[255.into(), 51.into(), 0.into()],
        ];
        for form in forms {
            assert_eq!(
                ask("/ball/color", form).unwrap(),
                ask("/ball/color", &["#ff3300".into()]).unwrap()
            );
        }
        assert!(ask("/*/glow", &[1.into()]).unwrap_err().0.contains("wildcards"));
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
                .filter_map(|message| interpret(&message.addr, &message.args, &scene).ok())
            {
                assert!(
                    request == Request::Nothing
                        || matches!(request, Request::Edit(edit) if edit.path().to_string() == "wave.glow")
                );
            }
        }
    }
}
