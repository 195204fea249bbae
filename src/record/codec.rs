//! ffmpeg's encoding options for each container.

use bevy::math::UVec2;

use super::Options;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Container {
    Mp4,
    WebM,
    Gif,
    Mov,
}

/// H.264's levels (ITU-T H.264, table A-1): the name, the maximum macroblocks per frame and per second, and our cap in
/// megabits a second. The caps are what signage players commonly take, and are below each level's limit.
const LEVELS: [(&str, u32, f64, f64); 5] = [
    ("4.1", 8192, 245_760.0, 25.0),
    ("4.2", 8704, 522_240.0, 25.0),
    ("5.1", 36_864, 983_040.0, 60.0),
    ("5.2", 36_864, 2_073_600.0, 60.0),
    ("6.2", u32::MAX, f64::MAX, 200.0),
];
/// The most megabits a second that the High profile allows at level 4.
const LEVEL_4_RATE: f64 = 62.5;

/// H.264 encoders for builds of ffmpeg without x264, and HEVC encoders for those without x265.
const OTHER_H264: [&str; 4] = ["h264_videotoolbox", "h264_nvenc", "h264_mf", "libopenh264"];
const OTHER_HEVC: [&str; 2] = ["hevc_videotoolbox", "hevc_nvenc"];

/// One of ffmpeg's encoders, with all the options of the output.
pub struct Encoder {
    pub name: &'static str,
    pub options: String,
}

impl Container {
    /// The best first. There are none where it cannot hold sound.
    pub fn sound_encoders(self) -> Vec<Encoder> {
        let encoders: &[(&str, &str)] = match self {
            Self::Mp4 => &[("aac", "-b:a 256k -movflags +faststart -f mp4")],
            Self::WebM => &[
                ("libopus", "-b:a 160k -f webm"),
                ("libvorbis", "-b:a 192k -f webm"),
                ("opus", "-strict experimental -b:a 160k -f webm"),
            ],
            Self::Mov => &[("pcm_s16le", "-f mov")],
            Self::Gif => &[],
        };
        let encoder = |&(name, options): &(&'static str, &str)| Encoder {
            name,
            options: format!("-c:a {name} {options}"),
        };
        encoders.iter().map(encoder).collect()
    }

    /// The best first.
    pub fn picture_encoders(self, size: UVec2, options: &Options) -> Vec<Encoder> {
        // Converts with the BT.709 matrix and says so, since players otherwise guess.
        let to = |format: &str| {
            format!(
                "-vf scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp,format={format},\
                 setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"
            )
        };
        let alpha = if options.transparent { "a" } else { "" };
        let keyframes = (2.0 * options.fps).ceil();
        let constant = options
            .bitrate
            .map(|rate| format!("-b:v {rate}M -minrate {rate}M -maxrate {rate}M -bufsize {rate}M"));
        let (level, max_rate) = level(size, options);
        let capped = |quality: u8| {
            constant.clone().unwrap_or(format!(
                "-crf {quality} -maxrate {max_rate}M -bufsize {}M",
                2.0 * max_rate
            ))
        };
        let encoder = |name: &'static str, filter: &str, rest: String| Encoder {
            name,
            options: format!("{filter} -c:v {name} {rest}"),
        };
        let mp4 = format!("-g {keyframes} -movflags +faststart -f mp4");
        let steady = format!("-b:v {}M {mp4}", options.bitrate.unwrap_or(max_rate));
        match self {
            Self::Mp4 if options.hevc => {
                let strict = if constant.is_some() { ":strict-cbr=1" } else { "" };
                // At these bit rates x265 would take High tier, which players refuse.
                let own = format!("-x265-params log-level=none:aq-mode=3:high-tier=0{strict}");
                let best = encoder(
                    "libx265",
                    &to("yuv420p10le"),
                    format!("-tag:v hvc1 {} {own} {mp4}", capped(17)),
                );
                let others = OTHER_HEVC.map(|name| encoder(name, &to("p010le"), format!("-tag:v hvc1 {steady}")));
                [best].into_iter().chain(others).collect()
            }
            Self::Mp4 => {
                let filler = if constant.is_some() {
                    " -x264-params filler=1"
                } else {
                    ""
                };
                // Adaptive quantisation mode 3 spends bits on dark gradients, where banding shows first.
                let own = format!(
                    "-profile:v high -level:v {level} {} -aq-mode 3{filler} {mp4}",
                    capped(15)
                );
                let others = OTHER_H264.map(|name| encoder(name, &to("yuv420p"), steady.clone()));
                [encoder("libx264", &to("yuv420p"), own)]
                    .into_iter()
                    .chain(others)
                    .collect()
            }
            Self::WebM => {
                let rate = constant.clone().unwrap_or("-crf 22 -b:v 0".into());
                let own = format!("{rate} -g {keyframes} -row-mt 1 -cpu-used 3 -f webm");
                vec![encoder("libvpx-vp9", &to(&format!("yuv{alpha}420p")), own)]
            }
            Self::Mov if options.hap || options.hap_q => {
                let format = match (options.hap_q, options.transparent) {
                    (true, _) => "hap_q",
                    (false, true) => "hap_alpha",
                    (false, false) => "hap",
                };
                // A media server decodes the chunks on several cores.
                vec![encoder(
                    "hap",
                    "-pix_fmt rgba",
                    format!("-format {format} -chunks 4 -f mov"),
                )]
            }
            Self::Mov => {
                let own = "-profile:v 4444 -vendor apl0 -f mov".into();
                vec![encoder("prores_ks", &to(&format!("yuv{alpha}444p10le")), own)]
            }
            Self::Gif => {
                // A palette for each frame, since one for all would need them all in memory.
                let filter = "-vf split[a][b];[a]palettegen=stats_mode=single:reserve_transparent=0[p];[b][p]paletteuse=new=1:dither=bayer";
                vec![encoder("gif", filter, "-f gif".into())]
            }
        }
    }
}

fn level(size: UVec2, options: &Options) -> (&'static str, f64) {
    let blocks = (size + 15) / 16;
    let fits = |&(_, frame, second, max_rate): &(&str, u32, f64, f64)| {
        blocks.element_product() <= frame
            && f64::from(blocks.max_element().pow(2)) <= 8.0 * f64::from(frame)
            && f64::from(blocks.element_product()) * options.fps <= second
            && (max_rate > 25.0 || options.bitrate.is_none_or(|rate| rate <= LEVEL_4_RATE))
    };
    let (name, .., max_rate) = LEVELS.into_iter().find(fits).unwrap_or(LEVELS[4]);
    (name, max_rate)
}

#[test]
fn each_size_and_rate_gets_the_lowest_level_that_holds_it() {
    let sizes = [
        (1920, 1080, 30.0),
        (1080, 1920, 60.0),
        (3840, 2160, 30.0),
        (2160, 3840, 60.0),
        (5760, 360, 30.0),
        (7680, 4320, 30.0),
    ];
    let levels = sizes.map(|(x, y, fps)| {
        level(
            UVec2::new(x, y),
            &Options {
                fps,
                ..Options::default()
            },
        )
        .0
    });
    assert_eq!(levels, ["4.1", "4.2", "5.1", "5.2", "5.1", "6.2"]);
}
