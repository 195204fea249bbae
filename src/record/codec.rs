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

impl Container {
    /// The audio options, if this container can hold sound.
    pub fn sound(self) -> Option<&'static str> {
        match self {
            Self::Mp4 => Some("-c:a aac -b:a 256k -movflags +faststart -f mp4"),
            Self::WebM => Some("-c:a libopus -b:a 160k -f webm"),
            Self::Mov => Some("-c:a pcm_s16le -f mov"),
            Self::Gif => None,
        }
    }

    /// The video options. They hold no text from the user, so they can be split at spaces.
    pub fn picture(self, size: UVec2, options: &Options) -> String {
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
        match self {
            Self::Mp4 if options.hevc => format!(
                "{} -c:v libx265 -tag:v hvc1 {} -g {keyframes} -x265-params log-level=none:aq-mode=3{} -movflags +faststart -f mp4",
                to("yuv420p10le"),
                capped(17),
                if constant.is_some() { ":strict-cbr=1" } else { "" },
            ),
            // Adaptive quantisation mode 3 spends bits on dark gradients, where banding shows first.
            Self::Mp4 => format!(
                "{} -c:v libx264 -profile:v high -level:v {level} {} -g {keyframes} -aq-mode 3{} -movflags +faststart -f mp4",
                to("yuv420p"),
                capped(15),
                if constant.is_some() { " -x264-params filler=1" } else { "" },
            ),
            Self::WebM => format!(
                "{} -c:v libvpx-vp9 {} -g {keyframes} -row-mt 1 -cpu-used 3 -f webm",
                to(&format!("yuv{alpha}420p")),
                constant.unwrap_or("-crf 22 -b:v 0".into()),
            ),
            Self::Mov => format!("{} -c:v prores_ks -profile:v 4444 -vendor apl0 -f mov", to(&format!("yuv{alpha}444p10le"))),
            // A palette for each frame, since one for all would need them all in memory.
            Self::Gif => "-vf split[a][b];[a]palettegen=stats_mode=single:reserve_transparent=0[p];[b][p]paletteuse=new=1:dither=bayer -f gif".into(),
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
