"""The stages that a value of the DGCNN passes through, and what the golden model expects of each."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from cee_host import layout
from cee_model.integer import IntegerModel, Trace
from cee_model.tokens import TokenFile
from cee_tb.checked.dgcnn.report import TokenMismatch
from cee_tb.checked.taps import Tap, Watch, address_tap, repeating, write_taps

_WORD_VALUES = layout.WORD // 2


def read_tokens(file: TokenFile, numbers: Sequence[int]) -> Tensor:
    """`numbers` ascend, and may repeat."""
    return file.read(numbers[0], numbers[-1] + 1)[[number - numbers[0] for number in numbers]]


def watch(model: IntegerModel, file: TokenFile, lanes: int, top: str, wrong: TokenMismatch) -> Watch:
    config, launch = model.config, wrong.launch
    trace, slot = model.trace(file.read(wrong.token, wrong.token + 1)), wrong.slot
    pipeline = "u_pipeline" if top == "pipeline" else "u_accelerator.u_pipeline"
    beats = range(slot * config.length // lanes, (slot + 1) * config.length // lanes)

    if wrong.layer == config.layers:
        taps = _classifier(model, trace, pipeline, beats, slot)
        if launch.addresses:
            taps += _write_path(trace, launch.addresses[1], slot, len(launch.items))
        return Watch(taps, launch.time_ns, wrong.index)

    beat, reach = wrong.index // lanes, -(-config.dilations[wrong.layer] // lanes)
    near = beats[max(beat - reach, 0) : beat + reach + 1]
    taps = _layer(model, trace, wrong.layer, pipeline, len(beats), beats[beat : beat + 1], near)
    if wrong.layer == 0:
        x = repeating(trace.layers[0].x, len(beats))
        taps.insert(0, Tap("the token framer", "token_framer", f"{pipeline}.u_token_framer.m_data", "m_valid", near, x))
        if launch.addresses:
            signal = "u_accelerator.u_token_unpacker.m_data"
            taps.insert(0, Tap("the token unpacker", "word_unpacker", signal, "m_valid m_ready", near, x))
            needed = range(near.start * lanes // _WORD_VALUES, -(-near.stop * lanes // _WORD_VALUES))
            taps[:0] = _read_path(read_tokens(file, launch.items), launch.addresses[0], needed)
    return Watch(taps, launch.time_ns, wrong.index % lanes)


def _read_path(tokens: Tensor, address: int, words: range) -> list[Tap]:
    stage, reader = "the memory read path", "u_accelerator.u_axi_reader"
    values = np.frombuffer(layout.padded(layout.token_bytes(tokens), layout.WORD), "<i2")
    data = repeating(values, len(values) // _WORD_VALUES)
    return [
        address_tap(stage, "axi_reader", f"{reader}.m_axi_ar", words, lambda n: address + n * layout.WORD),
        Tap(stage, "axi_reader", f"{reader}.m_data", "m_valid m_ready", words, data),
    ]


def _write_path(trace: Trace, address: int, slot: int, tokens: int) -> list[Tap]:
    values = np.frombuffer(layout.result_image(trace), "<i2")
    words, signal = len(values) // _WORD_VALUES, "u_accelerator.u_result_splitter.m_data"
    own = range(slot * words, (slot + 1) * words)
    split = Tap("the result splitter", "stream_splitter", signal, "m_valid m_ready", own, repeating(values, words))
    return write_taps("u_accelerator", words * tokens, lambda n: address + n * layout.WORD, split)


def _layer(model: IntegerModel, trace: Trace, n: int, pipeline: str, count: int, beat: range, near: range) -> list[Tap]:
    """`near` are the beats that hold the neighbours of `beat`."""
    step, stack = trace.layers[n], f"{pipeline}.u_layer_stack"
    pe = f"{stack}.g_layer[{n}].u_pe"
    x, left, right, conv, sigmoid, y = (
        repeating(values, count) for values in (step.x, step.left, step.right, step.conv, step.sigmoid, step.y)
    )
    mapping, buffer = ("the input-mapping buffer", "input_mapping_buffer"), f"{pe}.u_input_mapping_buffer"
    loaded = ("the weight loader, or its wiring to this layer", "weight_loader")
    look_up = "dgcnn_pkg::SIGMOID_STAGES"
    return [
        Tap("the wiring into the layer", "layer_stack", f"{pe}.s_data", "s_valid", near, x),
        Tap(*loaded, f"{pe}.taps", "s_valid", beat, repeating(model.conv_weight[n])),
        Tap(*loaded, f"{pe}.bias", "s_valid", beat, repeating(model.conv_bias[n])),
        Tap(*mapping, f"{buffer}.m_left", "m_valid", beat, left),
        Tap(*mapping, f"{buffer}.m_centre", "m_valid", beat, x),
        Tap(*mapping, f"{buffer}.m_right", "m_valid", beat, right),
        Tap("the MAC array", "mac_array", f"{pe}.u_mac_array.m_conv", "m_valid", beat, conv),
        Tap("the input buffer", "delay_line", f"{pe}.u_gate.s_x", "s_valid", beat, x),
        Tap("the sigmoid", "sigmoid_lut", f"{pe}.u_gate.s_opening", "s_valid", beat, sigmoid, "dec", delay=look_up),
        Tap("the gate", "gate", f"{pe}.u_gate.m_y", "m_valid", beat, y),
        Tap("the wiring out of the layer", "layer_stack", f"{stack}.g_link[{n + 1}].data", "valid", beat, y),
    ]


def _classifier(model: IntegerModel, trace: Trace, pipeline: str, beats: range, slot: int) -> list[Tap]:
    count, token, unit = len(beats), range(slot, slot + 1), f"{pipeline}.u_classifier"
    y = trace.layers[-1].y.long().view(count, 1, -1)
    weights = model.fc_weight.long().unflatten(1, (count, -1)).transpose(0, 1)
    dots, row = (weights * y).sum(-1), layout.result_rows(trace)[0]
    logits, result = repeating(row[:-2]), repeating(row[:-1])
    fifo, array = f"{pipeline}.u_result_fifo", f"{unit}.u_dot_products"
    memory, own = ("the classifier's weight memory", "classifier"), "classifier"
    return [
        Tap("the wiring into the classifier", "pipeline", f"{unit}.s_data", "s_valid", beats, repeating(y, count)),
        Tap(*memory, f"{array}.s_weights", "s_valid", beats, repeating(weights, count)),
        Tap("the weight loader", "weight_loader", f"{unit}.biases", "m_valid", token, repeating(model.fc_bias)),
        Tap("the dot products", "dot_products", f"{array}.m_sums", "m_valid", beats, repeating(dots, count)),
        Tap("the accumulator", own, f"{unit}.totals_q", "dot_valid dot_last", token, repeating(dots.sum(0)), delay="1"),
        Tap("the logits' rounding", own, f"{unit}.logits_q", "logits_valid", token, logits),
        Tap("the argmax", "argmax", f"{unit}.u_argmax.m_index", "m_valid", token, repeating(row[-2])),
        Tap("the flags", "pipeline", f"{unit}.m_flags", "m_valid", token, repeating(row[-1]), "dec"),
        Tap("the result FIFO", "stream_fifo", f"{fifo}.m_data", "m_valid m_ready", token, result, width=16),
    ]
