"""Tiny random models from transformers, against their own forward on a whole sequence."""

import numpy as np
import torch
import transformers
from support import ExportTest, operators

import wick
from wick.exporting import ExportError

SIZES = {
    "vocab_size": 96,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 64,
    "initializer_range": 0.2,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
TOKENS = torch.randint(96, (1, 24), generator=torch.Generator().manual_seed(1))


def causal(kind, **settings):
    config = transformers.AutoConfig.for_model(kind, **SIZES | settings)
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()


def in_pieces(model, cuts=(0, 9, 10, 11, 24)):
    pieces = zip(cuts, cuts[1:], strict=False)
    return np.concatenate(
        [model(input_ids=TOKENS[:, a:b], cache_position=torch.arange(a, b)) for a, b in pieces], 1
    )


class Causal(ExportTest):
    def test_llama(self):
        module = causal("llama", tie_word_embeddings=True)
        module.generation_config.eos_token_id = [5, 2]
        wick.export(module, self.path, context=24)
        model, want = wick.load(self.path), module(TOKENS).logits
        self.assertEqual(module.config._attn_implementation, "eager")
        self.assert_close(in_pieces(model), want, 1e-4)
        self.assert_close(in_pieces(model, (3, 5)), want[:, 3:5], 1e-4)  # After a rewind.
        facts = [
            model.run(f"get_{x}")
            for x in ("max_seq_len", "max_context_len", "eos_ids", "bos_id", "vocab_size")
        ]
        self.assertEqual(facts, [23, 24, (5, 2), 1, 96])

        inputs = TOKENS[:, :3], torch.arange(3)
        ran = operators(model, *inputs)
        self.assertEqual(ran.count("wick::fused_attention.causal_out"), 2, ran)
        self.assertEqual(ran.count("aten::index_put_"), 4, ran)
        self.assertNotIn("aten::copy_", ran)
        module.model.layers[1].mlp.up_proj.weight.data[3] += 0.1
        self.assertEqual(wick.compare(module, self.path, inputs).layer, "model.model.layers.1.mlp.up_proj")

    def test_other_architectures(self):
        longrope = {"rope_type": "longrope", "short_factor": [1.5] * 4, "long_factor": [4.0] * 4}
        for kind, settings in {
            "qwen3": {"head_dim": 16, "num_hidden_layers": 1},
            "gemma2": {"head_dim": 8, "sliding_window": 10, "attn_logit_softcapping": 0.5},
            "gemma3_text": {
                "head_dim": 8,
                "sliding_window": 10,
                "layer_types": ["sliding_attention", "full_attention"],
            },
            "phi3": {
                "num_hidden_layers": 1,
                "original_max_position_embeddings": 32,
                "rope_parameters": longrope,
            },
        }.items():
            with self.subTest(kind):
                module = causal(kind, **settings)
                self.assert_close(in_pieces(self.exported(module)), module(TOKENS).logits, 1e-4)

    def test_quantized_from_bfloat16(self):
        module = causal("qwen2", num_hidden_layers=1, initializer_range=0.05).bfloat16()
        model = self.exported(module, quantize="int4")
        self.assert_near(in_pieces(model), module.float()(TOKENS).logits, 0.25)
        ran = operators(model, TOKENS[:, :3], torch.arange(3))
        self.assertEqual(ran.count("wick::fused_linear_dynamic.out"), 8, ran)
        self.assertIn("wick::fused_attention.causal_out", ran)

    def test_refuses_what_it_cannot_take(self):
        with self.assertRaisesRegex(ExportError, "(?s)Lfm2ForCausalLM .* logits are off.*only by attention"):
            self.exported(causal("lfm2", layer_types=["conv", "full_attention"]))
        with self.assertRaisesRegex(ValueError, "positions end at 64"):
            self.exported(causal("llama"), context=65)
        with self.assertRaisesRegex(ValueError, "LlamaModel is neither"):
            self.exported(causal("llama").model)


class Others(ExportTest):
    def test_whisper(self):
        sizes = {
            f"{side}_{what}": n
            for side in ("encoder", "decoder")
            for what, n in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
        }
        ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 3}
        config = transformers.WhisperConfig(
            vocab_size=96,
            num_mel_bins=8,
            d_model=16,
            max_source_positions=12,
            max_target_positions=10,
            init_std=0.3,
            **sizes,
            **ids,
        )
        module = transformers.WhisperForConditionalGeneration(config).eval()
        model = self.exported(module)
        for frames in torch.randn(2, 1, 8, 24):  # The second starts on the first's caches.
            states = model.run("encoder", frames)
            got = [model.run("text_decoder", TOKENS[:, [i]], states, torch.tensor([i])) for i in range(10)]
            self.assert_close(
                np.concatenate(got, 1), module(frames, decoder_input_ids=TOKENS[:, :10]).logits, 1e-4
            )
        self.assertEqual(
            [model.run(x) for x in ("get_max_seq_len", "get_eos_id", "decoder_start_token_id")], [10, 2, 3]
        )
        ran = operators(model, TOKENS[:, :1], states, torch.tensor([1]), method="text_decoder")
        self.assertEqual(sum("fused_attention" in operator for operator in ran), 2, ran)
        self.assertEqual(ran.count("aten::index_put_"), 4, ran)

    def test_any_other_as_it_is(self):
        module = transformers.BertModel(transformers.BertConfig(**SIZES | {"num_hidden_layers": 1})).eval()
        inputs = {"attention_mask": (TOKENS < 80).long(), "input_ids": TOKENS}
        outputs = self.exported(module, inputs)(**inputs)
        self.assert_close(outputs["pooler_output"], module(**inputs).pooler_output)
