package wick

import android.content.res.AssetManager
import com.google.gson.JsonObject
import com.google.gson.JsonParser
import wick.text.Conversation
import wick.text.ConversationOptions
import wick.text.Finish
import wick.text.Message
import wick.text.Role
import wick.text.Sampling
import wick.text.Segment
import wick.text.Tokenizer
import wick.text.Transcriber
import java.util.concurrent.CompletableFuture
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertNotEquals
import kotlin.test.assertNull
import kotlin.test.assertTrue

// The JSON files have transformers' answers.
private fun answers(name: String): JsonObject =
    JsonParser.parseString(fixture("text/$name").readText()).asJsonObject

private fun turns(key: String) = answers("chat.json")[key].asJsonArray.map { it.asJsonObject }
    .map { Message(Role.valueOf(it["role"].asString.uppercase()), it["content"].asString) }

/** The model and the tokenizer are closed, and the model's bytes have no other owner. */
private fun <T> start(name: String, make: (Model, Tokenizer) -> T): T =
    Model.load(fixture("text/$name.pte").readBytes()).use { model ->
        Tokenizer.load(fixture("text/$name")).use { make(model, it) }
    }

class TextTest {
    private val turns = turns("turns")
    private val question = turns[0].text
    private val answer = turns[1].text

    private fun chat(options: ConversationOptions = ConversationOptions(threads = 1)) =
        start("chat") { model, tokenizer -> Conversation(model, tokenizer, options) }

    private fun Conversation.goOn() {
        for ((asked, reply) in turns.drop(
            messages.size,
        ).chunked(2)) {
            assertEquals(reply.text, reply(asked.text))
        }
        assertEquals(turns, messages)
    }

    @Test fun tokenizesLikeTransformers() {
        val files = fixture("text/tokenizers/llama3").listFiles()!!.associate {
            "llama/${it.name}" to
                it.readBytes()
        }
        val assets = AssetManager(files, files.keys)
        Tokenizer.fromAssets(assets, "llama/").use { tokenizer ->
            for (case in answers("tokenizers/llama3/cases.json")["texts"].asJsonArray.map {
                it.asJsonObject
            }) {
                val (plain, ids) = listOf("plain", "ids").map { key ->
                    case[key].asJsonArray.map { it.asInt }
                }
                val text = case["text"].asString
                assertEquals(plain, tokenizer.encode(text).toList())
                assertEquals(ids, tokenizer.encode(text, addSpecial = true, parseSpecial = true).toList())
                assertEquals(case["decoded"].asString, tokenizer.decode(ids.toIntArray(), keepSpecial = true))
            }
            val special = tokenizer.find("<|eot_id|>")
            assertEquals("a\u0000🔥", tokenizer.decode(tokenizer.encode("a\u0000🔥") + special))
            assertEquals("", tokenizer.decode(tokenizer.encode("")))
            assertRefused(Status.INVALID_ARGUMENT, "${tokenizer.size}") {
                tokenizer.decode(intArrayOf(tokenizer.size))
            }
            assertRefused(Status.NOT_FOUND, "<absent>") { tokenizer.find("<absent>") }
        }
        assertRefused(Status.NOT_FOUND, "tokenizer.json") { Tokenizer.fromAssets(assets, "absent") }
    }

    @Test fun streamsTransformersReplies() = chat().use { chat ->
        collectGarbage(fixture("text/chat.pte").length().toInt())
        for ((asked, reply) in turns.chunked(2)) {
            val pieces = mutableListOf<String>()
            assertEquals(reply.text, chat.reply(asked.text) { pieces += it })
            assertTrue(pieces.size > 1 && pieces.joinToString("") == reply.text)
        }
        assertEquals(turns, chat.messages)
        with(chat.replyInfo) { assertTrue(finish == Finish.END_OF_TURN && readTokens in 1..<promptTokens) }
    }

    @Test fun rewindsForksSavesAndRestores() = chat().use { chat ->
        chat.add(Role.USER, question)
        chat.add(Role.ASSISTANT, answer)
        val saved = chat.save()
        chat.fork().use { fork ->
            listOf(chat, fork).map { CompletableFuture.runAsync { it.goOn() } }.map { it.get() }
        }
        chat.rewind(2)
        assertEquals(turns.take(2), chat.messages)
        chat.goOn()
        chat().use { other ->
            assertThrows<WickException>("damaged") { other.restore(saved.copyOf(9)) }
            other.restore(saved)
            assertEquals(turns.take(2), other.messages)
            other.goOn()
        }
    }

    @Test fun samples() = chat().use { chat ->
        fun reply(sampling: Sampling) = chat.apply { rewind(0) }.reply(question, sampling)
        assertEquals(turns("penalized")[1].text, reply(Sampling(maxTokens = 12, repetitionPenalty = 5f)))
        with(chat.replyInfo) { assertEquals(Finish.MAX_TOKENS to 12, finish to replyTokens) }
        assertEquals(answer.substringBefore("cord"), reply(Sampling(stop = listOf("none", "cord"))))
        assertEquals(Finish.STOP, chat.replyInfo.finish)

        val hot = Sampling(temperature = 50f, maxTokens = 20, seed = -1)
        assertEquals(reply(hot), reply(hot))
        assertNotEquals(reply(hot), reply(hot.copy(seed = 2)))
        for (narrow in listOf(
            hot.copy(topK = 1),
            hot.copy(topP = 1e-6f),
        )) {
            assertEquals(answer, reply(narrow.copy(maxTokens = 0)))
        }
        assertRefused(Status.INVALID_ARGUMENT, "temperature") { reply(Sampling(temperature = -1f)) }
        assertThrows<IllegalArgumentException>("topP") { Sampling(topP = 0f) }
    }

    @Test fun cancelAndCloseKeepTheReplySoFar() = chat().use { chat ->
        chat.ask(question)
        val first = chat.next()!!
        chat.cancel()
        assertNull(chat.next())
        assertEquals(Finish.CANCELLED to first, chat.replyInfo.finish to chat.messages[1].text)
        chat.rewind(0)
        assertEquals(first, chat.reply(question) { chat.close() })
        assertThrows<IllegalStateException>("the conversation is closed") { chat.messages }
    }

    @Test fun takesItsOptions() {
        chat(ConversationOptions(context = 64)).use { chat ->
            assertRefused(Status.LIMIT_EXCEEDED, "64") { chat.reply(question.repeat(30)) }
            assertEquals(emptyList(), chat.messages)
        }
        chat(ConversationOptions(dropOldestTurns = true, context = 64, speculate = false)).use { chat ->
            repeat(5) { chat.reply(question, Sampling(maxTokens = 8)) }
            with(chat.replyInfo) { assertTrue(droppedMessages > 0 && guessedTokens == 0 && context == 64) }
        }
        val refusing = ConversationOptions(chatTemplate = "{{ raise_exception('No chat today') }}")
        assertThrows<WickException>("No chat today") { chat(refusing).use { it.reply(question) } }
    }

    @Test fun transcribes() {
        val wav = fixture("text/tones.wav")
        val numbers = Tensor.of(
            wav.readBytes().drop(44).toByteArray(),
            DType.INT16,
            wav.length().toInt() / 2 - 22,
        )
        val samples = numbers.toShortArray().map { it / 32768f }
        val expected = answers("whisper.json")
        start("whisper") { model, tokenizer -> Transcriber(model, tokenizer) }.use { whisper ->
            val long = FloatArray(16000 * 40) { samples[it % samples.size] }
            assertRefused(Status.CANCELLED, "") { whisper.transcribe(long, 16000) { whisper.cancel() } }

            val segments = mutableListOf<Segment>()
            val text = expected["detected"].asString
            assertEquals(text, whisper.transcribe(wav) { segments += it })
            assertEquals(listOf(Segment(text, 0.0, samples.size / 16000.0, samples.size / 16000.0)), segments)
            assertEquals(text, whisper.transcribe(wav.readBytes()))
            assertEquals(
                text,
                whisper.transcribe(
                    samples.flatMap {
                        listOf(it, it)
                    }.toFloatArray(),
                    16000,
                    2,
                ),
            )
            assertThrows<WickException>("WAV") { whisper.transcribe(ByteArray(50)) }
        }
        start("whisper") { model, tokenizer -> Transcriber(model, tokenizer, "de") }.use {
            assertEquals(expected["de"].asString, it.transcribe(wav))
        }
    }
}
