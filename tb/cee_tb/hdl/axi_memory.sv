// A memory for timed and long runs: one 512-bit beat a cycle each way, and a fixed, pipelined latency
// from a read's address to its first beat and from a write's last beat to its response.
// It stops the simulation on an illegal burst, or on a write outside the writable words.
module axi_memory #(
    parameter int WORDS   = 1024,
    parameter bit JOURNAL = 0      // add each written word's number and data to journal.bin
) (
    input  logic         clk,
    input  logic         rst,
    input  logic [ 31:0] seed,
    input  logic [ 31:0] stall_chance,   // for each channel, out of 2^32
    input  logic [ 31:0] latency,        // cycles, from 2
    input  logic [ 31:0] writable_from,  // words; the end is exclusive
    input  logic [ 31:0] writable_to,
    input  logic         host_put,       // copy memory.bin in ...
    input  logic         host_get,       // ... or out
    input  logic [ 31:0] host_word,
    input  logic [ 31:0] host_words,
    input  logic         m_axi_awvalid,
    output logic         m_axi_awready,
    input  logic [ 31:0] m_axi_awaddr,
    input  logic [  7:0] m_axi_awlen,
    input  logic         m_axi_wvalid,
    output logic         m_axi_wready,
    input  logic [511:0] m_axi_wdata,
    input  logic [ 63:0] m_axi_wstrb,
    input  logic         m_axi_wlast,
    output logic         m_axi_bvalid,
    input  logic         m_axi_bready,
    input  logic         m_axi_arvalid,
    output logic         m_axi_arready,
    input  logic [ 31:0] m_axi_araddr,
    input  logic [  7:0] m_axi_arlen,
    output logic         m_axi_rvalid,
    input  logic         m_axi_rready,
    output logic [511:0] m_axi_rdata,
    output logic         m_axi_rlast
);
  localparam int QUEUE = 1024;  // more bursts than any master here keeps open

  logic [511:0] words[WORDS];
  int file, journal = 0, bytes, cycle = 0;

  logic [4:0] stall;
  for (genvar i = 0; i < 5; i++) begin : g_dice
    stall_dice #(.SALT(i + 1)) u_dice (.clk, .rst, .seed, .chance(stall_chance), .stall(stall[i]));
  end

  task automatic check_burst(input logic [31:0] address, input logic [7:0] length);
    if (address[5:0] != 0 || address[11:6] + length > 63 || address / 64 + length >= WORDS)
      $fatal(1, "at %0d ns, a burst of %0d words from address 0x%h is misaligned, crosses 4 KiB or leaves the memory",
             $time, length + 1, address);
  endtask

  int read_word[QUEUE], read_beats[QUEUE], read_due[QUEUE], reads_in, reads_out, read_beat;
  int write_word[QUEUE], write_beats[QUEUE], write_due[QUEUE], writes_in, writes_stored, writes_out, write_beat;
  int word;

  // At time 0 the inputs are still noise, the clock among them.
  always @(posedge clk) if ($time != 0) begin
    cycle = cycle + 1;
    if (JOURNAL && journal == 0) journal = $fopen("journal.bin", "ab");
    if (host_put) begin
      file = $fopen("memory.bin", "rb");
      bytes = $fread(words, file, host_word, host_words);
      if (bytes != host_words * 64) $fatal(1, "%0d of %0d bytes fit the memory", bytes, host_words * 64);
      $fclose(file);
    end
    if (host_get) begin
      file = $fopen("memory.bin", "wb");
      for (int i = 0; i < host_words; i++) $fwrite(file, "%u", words[host_word+i]);
      $fclose(file);
    end

    if (rst) begin
      {reads_in, reads_out, read_beat, writes_in, writes_stored, writes_out, write_beat} = '0;
      {m_axi_arready, m_axi_rvalid, m_axi_awready, m_axi_wready, m_axi_bvalid} <= '0;
    end else begin
      if (m_axi_arvalid && m_axi_arready) begin
        check_burst(m_axi_araddr, m_axi_arlen);
        read_word[reads_in%QUEUE] = m_axi_araddr / 64;
        read_beats[reads_in%QUEUE] = m_axi_arlen + 1;
        read_due[reads_in%QUEUE] = cycle + latency - 1;
        reads_in++;
      end
      if (!m_axi_rvalid || m_axi_rready) begin
        m_axi_rvalid <= 1'b0;
        if (reads_out != reads_in && cycle >= read_due[reads_out%QUEUE] && !stall[0]) begin
          m_axi_rvalid <= 1'b1;
          m_axi_rdata  <= words[read_word[reads_out%QUEUE]+read_beat];
          read_beat = (read_beat + 1) % read_beats[reads_out%QUEUE];
          m_axi_rlast <= read_beat == 0;
          if (read_beat == 0) reads_out++;
        end
      end

      if (m_axi_awvalid && m_axi_awready) begin
        check_burst(m_axi_awaddr, m_axi_awlen);
        write_word[writes_in%QUEUE]  = m_axi_awaddr / 64;
        write_beats[writes_in%QUEUE] = m_axi_awlen + 1;
        writes_in++;
      end
      if (m_axi_wvalid && m_axi_wready && writes_stored != writes_in) begin
        word = write_word[writes_stored%QUEUE] + write_beat;
        if (word < writable_from || word >= writable_to)
          $fatal(1, "at %0d ns, a stray write: m_axi_awaddr sent a word to 0x%h, outside the output", $time, word * 64);
        if (&m_axi_wstrb) words[word] = m_axi_wdata;
        else begin
          if (JOURNAL) words[word] = {64{8'h55}};  // or an earlier answer could stand in for bytes that are left out
          for (int i = 0; i < 64; i++) if (m_axi_wstrb[i]) words[word][i*8+:8] = m_axi_wdata[i*8+:8];
        end
        // An X would be read back as 0. This is plainly wrong, and lets the comparison name the layer.
        if (^m_axi_wdata === 1'bx) words[word] = {16{32'hDEAD_BEEF}};
        if (JOURNAL) $fwrite(journal, "%u%u", word, words[word]);
        write_beat = (write_beat + 1) % write_beats[writes_stored%QUEUE];
        if (m_axi_wlast != (write_beat == 0)) $fatal(1, "at %0d ns, m_axi_wlast is wrong", $time);
        if (write_beat == 0) begin
          write_due[writes_stored%QUEUE] = cycle + latency - 1;
          writes_stored++;
        end
      end
      if (!m_axi_bvalid || m_axi_bready) begin
        m_axi_bvalid <= 1'b0;
        if (writes_out != writes_stored && cycle >= write_due[writes_out%QUEUE] && !stall[1]) begin
          m_axi_bvalid <= 1'b1;
          writes_out++;
        end
      end

      m_axi_arready <= !stall[2];
      m_axi_awready <= !stall[3];
      m_axi_wready  <= !stall[4] && writes_stored != writes_in;
    end
  end

  stream_checker #(.WIDTH(40)) u_ar_checker (
      .clk, .rst, .valid(m_axi_arvalid), .ready(m_axi_arready), .payload({m_axi_araddr, m_axi_arlen})
  );
  stream_checker #(.WIDTH(40)) u_aw_checker (
      .clk, .rst, .valid(m_axi_awvalid), .ready(m_axi_awready), .payload({m_axi_awaddr, m_axi_awlen})
  );
  stream_checker #(.WIDTH(577)) u_w_checker (
      .clk, .rst, .valid(m_axi_wvalid), .ready(m_axi_wready), .payload({m_axi_wdata, m_axi_wstrb, m_axi_wlast})
  );
endmodule
